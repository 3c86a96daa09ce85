// Package data turns a named data set or a path into what a model trains on.
//
// [Open] returns a [Corpus]: a tokenizer, and the training and validation text
// as two memory-mapped streams of tokens. The first call reads the text, learns
// the tokenizer and encodes; later ones find the result in the cache, which is
// $TRAIN_CACHE or a folder under the user's cache folder.
//
// A [Stream] is one end token, then each document followed by an end token.
// [Stream.Batches] reads it in a seeded order for training, and
// [Stream.Windows] from first to last for evaluation.
//
// [OpenExamples] returns a [Dataset] of images or of a table's rows, each with a
// class or a number to predict. [Examples.Batches] and [Examples.InOrder] choose
// examples, and [Fill] writes them into the caller's memory. Its [Encoding] holds
// what was learned from the training split, so that [OpenAllExamples] can read
// other files in the same way.
//
// [OpenGraph] returns a [Graph]: the features, labels and sensitive groups of its
// nodes, seeded splits of them, and its edges as a sparse [Matrix].
//
// What a run sees depends on its options and on the data alone, never on what
// the cache holds or on the number of threads.
package data
