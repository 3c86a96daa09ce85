// Package diagnose names what went wrong in a run, from its settings and its
// metrics alone. [Read] takes them from a folder, and [Run.Diagnose] judges them.
//
// A rule asks two things: that the trouble has done harm, and that the harm is
// larger than the scatter of the run's own batches could explain. Sharpness above
// its limit, or a spike that left no trace, is no finding by itself.
//
// Three troubles are upsets, in which the loss goes up: [StabilityLimit],
// [EarlyBlowUp] and [GradientSpikes]. Only the first upset of a run is named,
// since all that follows may be its consequence. A run without one may show
// [Overfitting], have stalled ([Plateau], [NoiseFloor]) or have wasted examples ([CriticalBatch]).
//
// Each [Finding] holds a change of settings. Package train replays the run with
// it, and [Finding.Judge] says whether that helped. docs/diagnosis.md lists the rules.
package diagnose
