package labs

import "thalweg/labs/reddi"

// CurvatureLabs is a group of labs.
type CurvatureLabs struct {
	Reddi reddi.Lab `cmd:"" name:"reddi" help:"Adam converges to the worst point of a convex problem, where AMSGrad and AdaGrad find the best."`
}
