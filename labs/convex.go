package labs

import (
	"thalweg/labs/lasso"
	"thalweg/labs/newton"
	"thalweg/labs/rates"
	"thalweg/labs/sgd"
	"thalweg/labs/variance"
)

// ConvexLabs is a group of labs.
type ConvexLabs struct {
	Rates    rates.Lab    `cmd:"" name:"rates" help:"Descent's iterations grow as the condition number, and Nesterov's as its root."`
	Lasso    lasso.Lab    `cmd:"" name:"lasso" help:"ISTA, FISTA and the subgradient method stay under their bounds at every iterate."`
	SGD      sgd.Lab      `cmd:"" name:"sgd" help:"SGD stops at a plateau in proportion to its step; decay, averaging and extrapolation go lower."`
	Variance variance.Lab `cmd:"" name:"variance" help:"SAGA and SVRG converge linearly, because the variance of their gradients vanishes."`
	Newton   newton.Lab   `cmd:"" name:"newton" help:"Newton's method doubles its digits, except at a degenerate minimum."`
}
