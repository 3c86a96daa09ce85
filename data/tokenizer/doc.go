// Package tokenizer is GPT-2's byte-level byte-pair encoding.
//
// Text is first cut into words by GPT-2's rule. A word starts as one token for
// each of its bytes, and an ordered list of merges joins neighbours. So any
// bytes can be encoded, and decoding gives them back unchanged.
//
// A [Trainer] learns the merges. [Load] reads a Hugging Face tokenizer.json or
// GPT-2's own two files, and [Tokenizer.Save] writes a tokenizer.json. A file
// that asks for anything else, such as a normalizer, is refused by name.
package tokenizer
