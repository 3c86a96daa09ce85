package labs

// FairLabs is a group of labs.
type FairLabs struct{}
