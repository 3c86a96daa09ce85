package main

// DiagnoseCommands is a group of commands.
type DiagnoseCommands struct{}
