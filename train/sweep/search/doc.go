// Package search finds the point of a [Space] at which a function is least, by
// [Grid], [Random], [Halving], [Hyperband] or [Bayes]. It knows nothing of training.
//
// [Minimize] searches any Go function.
//
// A [Method] works in rounds. The jobs of a round are independent, and are a
// pure function of the earlier rounds' scores. So a search needs no state of its
// own: it gives the same trials however many workers run them, and whoever
// holds the scores so far can continue it.
package search
