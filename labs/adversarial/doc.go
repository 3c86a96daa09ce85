// Package adversarial is the lab that trains a small classifier on the worst
// inputs that projected gradient ascent finds near each example (Madry et al.,
// 2018), and compares its clean and robust accuracy with plain training's.
package adversarial
