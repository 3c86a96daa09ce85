// Package reddi is the lab for the counter-examples of Reddi, Kale and Kumar
// 2018, "On the Convergence of Adam and Beyond".
//
// Each is a stream of linear losses g x on [-1, 1], in which a rare large
// gradient outweighs many small ones of the other sign, so that -1 is the best
// point. Adam forgets the large gradient's square too soon, which shrinks just
// the steps that matter, and goes to +1. AMSGrad and AdaGrad never forget it.
//
// The rules are those of package optimizers, compiled for the CPU in float64.
package reddi
