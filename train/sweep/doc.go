// Package sweep trains many runs to choose between settings, on this machine or on Slurm.
//
// A [Spec] says what to try. It comes from a TOML file ([ReadSpec]) or from Go.
// [Run] carries it out in a folder, or continues it there, and returns the
// [Results]; [Open] reads them later. The search methods are in package search.
//
// # Trials, runs and rounds
//
// A trial is a choice of settings, and has a run for each seed. A method
// proposes trials in rounds, each a function of the scores before it. A promoted
// trial comes back in a later round, and its runs continue from their checkpoints.
//
// # The folder
//
// Whoever trains a run writes one small record of it for that round, by rename.
// The records are the sweep's whole state: any process that reads them finds the
// same next round. So there is no database and no coordinator to lose, and the
// results do not depend on the number of workers, on where they ran, or on
// how often they were killed.
package sweep
