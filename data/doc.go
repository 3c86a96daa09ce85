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
// What a run sees depends on its options and on the text alone, never on what
// the cache holds or on the number of threads.
package data
