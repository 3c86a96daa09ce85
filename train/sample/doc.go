// Package sample writes text with a GPT, on a device that holds its weights.
//
// Each token takes one run of one compiled program, which keeps the keys and
// values of earlier tokens in a cache. Only the logits come back to the host,
// where the next token is drawn.
//
// GPT-2's positions are absolute, so a cache cannot be shifted. When a text
// fills the context, the sampler starts over from the last half of it. A token
// then costs two runs on average, however long the text grows.
package sample
