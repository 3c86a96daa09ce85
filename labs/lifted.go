package labs

// LiftedLabs is a group of labs.
type LiftedLabs struct{}
