package train

import (
	"context"
	"io"

	"thalweg/data"
	"thalweg/train/console"
)

// Prepared describes data that is ready to train on.
type Prepared struct {
	Name        string      `json:"name"`
	Generated   bool        `json:"generated"`
	Description string      `json:"-"`
	Files       []data.File `json:"files,omitempty"`
	Hash        string      `json:"hash"`
	Vocab       int         `json:"vocab,omitzero"`
	TrainTokens int64       `json:"train_tokens,omitzero"`
	ValTokens   int64       `json:"val_tokens,omitzero"`
	Bytes       int64       `json:"bytes,omitzero"`
	// Examples is the length of an epoch, in sequences, images or rows.
	Examples int `json:"examples"`
	// Parameters counts the weights of the model on this data.
	Parameters int `json:"parameters"`
	// Both times are 0 if the cache held the result.
	TokenizerSeconds float64 `json:"tokenizer_seconds"`
	EncodeSeconds    float64 `json:"encode_seconds"`
}

// Prepare leaves in the cache all that a run with these settings reads, so that
// the run starts at once and needs no network. Progress goes to log, unless it is nil.
func Prepare(ctx context.Context, s Settings, log io.Writer) (Prepared, error) {
	p, err := presetOf(&s)
	if err != nil {
		return Prepared{}, err
	}
	if err := s.resolve(p, false); err != nil {
		return Prepared{}, err
	}
	opened, err := p.open(&opening{ctx: ctx, settings: &s, preset: p, log: log, console: console.New(log)})
	if err != nil {
		return Prepared{}, err
	}
	prepared := Prepared{Name: *s.Data, Description: opened.facts().description, Hash: opened.facts().hash, Examples: opened.facts().examples}
	for _, parameter := range opened.facts().model.Parameters() {
		prepared.Parameters += parameter.Shape.Size()
	}
	if labelled, ok := opened.(interface{ dataset() *data.Dataset }); ok {
		prepared.Generated, prepared.Files = labelled.dataset().Generated, labelled.dataset().Files
	}
	if text, ok := opened.(*textTask); ok {
		c := text.corpus
		prepared.Generated, prepared.Files, prepared.Vocab = c.Generated, c.Files, c.Tokenizer.Size()
		prepared.TrainTokens, prepared.ValTokens, prepared.Bytes = c.Train.Len(), c.Val.Len(), c.Train.Bytes()+c.Val.Bytes()
		prepared.TokenizerSeconds, prepared.EncodeSeconds = c.LearnTime.Seconds(), c.EncodeTime.Seconds()
	}
	return prepared, opened.Close()
}

// Fetch downloads the named set s.Data: enough of it for s.Tokens, or else all.
func Fetch(ctx context.Context, s Settings, log io.Writer) (data.Set, error) {
	if err := s.checkValues(); err != nil {
		return data.Set{}, err
	}
	return data.Fetch(ctx, data.Options{Data: valueOr(s.Data, presets[0].data), Tokens: int64(valueOr(s.Tokens, data.All)), Log: log})
}
