package labs

// ConvexLabs is a group of labs.
type ConvexLabs struct{}
