package labs

// ReflexLabs is a group of labs.
type ReflexLabs struct{}
