package labs

import (
	"thalweg/labs/control"
	"thalweg/labs/lifted"
)

// LiftedLabs is a group of labs.
type LiftedLabs struct {
	Lifted  lifted.Lab  `cmd:"" name:"lifted" help:"Multipliers are backpropagation's gradients, and networks learn without it."`
	Control control.Lab `cmd:"" name:"control" help:"Shooting and collocation solve a control problem; multiple shooting finds a network's forward pass."`
}
