// Package train trains a model and keeps the record of it. The train command
// does nothing that this package cannot.
//
// # From the top
//
// [Run] takes [Settings], which are the command's flags, and trains into a run
// folder; [Resume] continues one. [Load] opens a run to evaluate or sample it,
// [Probe] measures its curvature, and [Export] converts it.
// [Options] put a Gorgonia [Graph] or an optimizer of
// one's own in the place of a named one.
//
// [Start] stops short of training and returns the [Session], to which hooks can
// be added. A [Hook] sees each step's gradient before it is applied, and may
// record metrics of its own.
//
// # From the bottom
//
// A [Loop] drives any [Stepper], and knows nothing of models, devices or files.
// A [Learner] is the stepper for networks: it sums a [Network]'s gradient over
// micro-batches and gives it to an optimizer.
//
// # Steps
//
// Step k is the weights after k updates. The loop measures them on batch k, runs
// the hooks, and only then updates. So a run of N steps has rows 0 to N, and a
// bad gradient is never applied. Batches, rates and dropout are functions of the
// seed and the step, which makes a resume or a replay exact.
package train
