package labs

// GameLabs is a group of labs.
type GameLabs struct{}
