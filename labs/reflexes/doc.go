// Package reflexes is the lab that puts `train diagnose` to work on a transformer.
//
// One sweep provokes each trouble. The diagnosis of each run then gives the
// change that a second sweep makes, so the cures are not the lab's own.
package reflexes
