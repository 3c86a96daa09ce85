// Package console shows a run to a person: lines, warnings and a progress bar.
//
// File names, data and a model's samples are not ours to trust, so every
// character that could drive a terminal is made visible before it is printed.
package console
