// Package edge is the lab for the edge of stability (Cohen, Kaur, Li, Kolter and
// Talwalkar 2021).
//
// Gradient descent at a rate η is stable on a quadratic only while the sharpness
// is below 2/η. The lab trains the tanh network on full batches at four rates,
// each plain, clipped and warmed up. Where the limit lies below the sharpness at
// the start, a run either diverges or moves to where the sharpness meets the limit.
//
// Each run is an ordinary run folder, under runs/ in the lab's folder.
package edge
