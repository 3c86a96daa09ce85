package main

// SolveCommands is a group of commands.
type SolveCommands struct{}
