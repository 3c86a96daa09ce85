// Package schedules is the lab that asks what warmup, cosine decay and clipping
// do for a transformer.
//
// One sweep changes one of them at a time, each over a grid of rates, since a
// schedule also moves the best rate. A second trains on from the best weights at
// several constant rates: the loss settles on a floor that the rate sets.
package schedules
