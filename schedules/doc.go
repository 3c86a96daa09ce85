// Package schedules gives the learning rate as a pure function of the step, so
// that a resumed run needs nothing but its step number.
//
// A [Schedule] rises linearly to its peak over a warmup, and then follows a
// [Shape] down to its floor. A [Scaling] adapts the peak to the size of the batch.
package schedules
