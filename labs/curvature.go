package labs

import (
	"thalweg/labs/amsgrad"
	"thalweg/labs/edge"
	"thalweg/labs/reddi"
)

// CurvatureLabs is a group of labs.
type CurvatureLabs struct {
	Reddi   reddi.Lab   `cmd:"" name:"reddi" help:"Adam converges to the worst point of a convex problem, where AMSGrad and AdaGrad find the best."`
	AMSGrad amsgrad.Lab `cmd:"" name:"amsgrad" help:"Does AMSGrad change test accuracy? Four adaptive optimizers, each tuned, on a9a and CIFAR-10."`
	Edge    edge.Lab    `cmd:"" name:"edge" help:"Gradient descent diverges, or settles where the sharpness meets its stability limit."`
}
