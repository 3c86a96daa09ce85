// Package gan is the lab that trains "--model gan" on eight Gaussians with each
// saddle-point method, and counts the modes that the generator covers.
package gan
