package sample

import (
	"context"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/data/tokenizer"
	"thalweg/internal/usage"
	"thalweg/models"
)

// Sampler writes texts. It sees the weights as they are at each call, so it can
// follow a run in training. Like its device, it is for one goroutine at a time.
type Sampler struct {
	device       autograd.Device
	tokenizer    *tokenizer.Tokenizer
	context      int
	decoder      *models.Decoder
	step, forget autograd.Program
	logits       *autograd.Variable
	scores       *tensor.Dense // the logits of the ids that the tokenizer has
	index        *tensor.Dense // one Int32, on its way to the device
}

// New compiles the programs for decoding. Weights is a flat vector of the given layout.
func New(device autograd.Device, model models.GPT, layout *autograd.Layout, weights *autograd.Variable, tok *tokenizer.Tokenizer) (*Sampler, error) {
	decoder, err := model.Decoder(layout, weights.Value())
	if err != nil {
		return nil, err
	}
	if tok.Size() > model.Vocab {
		return nil, usage.Errorf("the tokenizer has %d tokens, but the model has only %d: use the model's own tokenizer", tok.Size(), model.Vocab)
	}
	s := &Sampler{
		device: device, tokenizer: tok, context: model.Context, decoder: decoder,
		logits: autograd.NewVariable("logits", autograd.Float, 1, model.Vocab),
		scores: tensor.New(tensor.Of(tensor.Float64), tensor.WithShape(tok.Size())),
		index:  tensor.New(tensor.Of(tensor.Int32), tensor.WithShape(1)),
	}
	if s.step, err = device.Compile(append(decoder.Remember, s.logits.Value().Assign(decoder.Logits))...); err != nil {
		return nil, err
	}
	if s.forget, err = device.Compile(decoder.Forget...); err != nil {
		return nil, err
	}
	return s, nil
}

// Write writes the prompt and its continuation to w as they come, and returns the
// number of new tokens. As in training, the text follows an end token, and it
// stops at the next one. Each write is valid UTF-8: a character that spans tokens
// is held back until it is whole, and stray bytes become U+FFFD.
func (s *Sampler) Write(ctx context.Context, w io.Writer, prompt string, o Options) (tokens int, err error) {
	if err := o.Validate(); err != nil {
		return 0, err
	}
	text := transform.NewWriter(w, unicode.UTF8.NewDecoder())
	if _, err := io.WriteString(text, prompt); err != nil {
		return 0, err
	}
	tokens, err = s.extend(ctx, text, append([]int32{s.tokenizer.End()}, s.tokenizer.Encode(prompt)...), o)
	if closeErr := text.Close(); err == nil {
		err = closeErr
	}
	return tokens, err
}

func (s *Sampler) extend(ctx context.Context, w io.Writer, start []int32, o Options) (tokens int, err error) {
	chooser := newChooser(o)
	window, cached := start[max(0, len(start)-s.context):], 0
	for ; tokens < o.Tokens; tokens++ {
		if len(window) > s.context {
			window, cached = window[len(window)-(s.context+1)/2:], 0
		}
		logits, err := s.read(ctx, window, cached)
		if err != nil {
			return tokens, err
		}
		token, err := chooser.choose(logits)
		if err != nil || token == s.tokenizer.End() {
			return tokens, err
		}
		if _, err := io.WriteString(w, s.tokenizer.Token(token)); err != nil {
			return tokens, err
		}
		window, cached = append(window, token), len(window)
	}
	return tokens, nil
}

// read gives the model the tokens of the window that are not yet in its cache,
// and returns its logits for the next one.
func (s *Sampler) read(ctx context.Context, window []int32, cached int) ([]float64, error) {
	if cached == 0 {
		if err := s.forget.Run(); err != nil {
			return nil, err
		}
	}
	for position := cached; position < len(window); position++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := errors.Join(s.set(s.decoder.Token, window[position]), s.set(s.decoder.Position, int32(position))); err != nil {
			return nil, err
		}
		if err := s.step.Run(); err != nil {
			return nil, err
		}
	}
	return s.scores.Float64s(), s.device.Read(s.logits, 0, s.scores)
}

func (s *Sampler) set(variable *autograd.Variable, index int32) error {
	s.index.Int32s()[0] = index
	return s.device.Write(variable, 0, s.index)
}
