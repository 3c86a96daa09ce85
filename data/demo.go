package data

import (
	"bytes"
	"io"

	"thalweg/data/internal/source"
	"thalweg/data/internal/stories"
	"thalweg/data/tokenizer"
)

// Demo is the name of the generated data set, which needs no network.
const Demo = "demo"

// The demo holds a little over a million tokens.
const (
	demoTrainBytes = 5 << 20
	demoValBytes   = 96 << 10
)

func (r *request) generate(string) ([]input, error) {
	generator := stories.New(r.SplitSeed)
	next := func(role source.Role, size int) input {
		var text []byte
		for len(text) < size {
			text = append(generator.Append(text), tokenizer.EndOfText...)
		}
		return inputOf("generated stories", role, int64(len(text)), func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(text)), nil
		})
	}
	val := next(source.Validation, demoValBytes)
	if r.evaluation {
		return []input{val}, nil
	}
	return []input{next(source.Train, demoTrainBytes), val}, nil
}
