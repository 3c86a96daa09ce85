// Package study is what the labs on the transformer share: their flags, their
// sizes, and the way from sweeps to curves.
//
// A [Study] is a chain of sweeps in a lab's folder. The first, [Study.Tune],
// searches the rate on validation text and takes the user's --set. Each later
// one, [Study.Follow], starts from the same settings and lists its trials, which
// depend on what the first has found. A sweep that has ended is not trained again.
package study
