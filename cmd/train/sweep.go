package main

// SweepCommands is a group of commands.
type SweepCommands struct{}
