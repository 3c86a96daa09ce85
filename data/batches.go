package data

import (
	"thalweg/data/internal/order"
	"thalweg/internal/usage"
)

// Batches is the order in which a run trains on a stream. The stream is cut into
// windows whose targets do not overlap, and an epoch visits each of them once.
// A batch is a pure function of the seed and the step, so there is no state to save.
type Batches struct {
	stream        *Stream
	context, size int64
	epochs        order.Epochs
}

// Batches returns batches of size sequences, each of context tokens.
func (s *Stream) Batches(context, size int, seed uint64) (*Batches, error) {
	if context < 1 || size < 1 {
		return nil, usage.Errorf("a batch of %d sequences of %d tokens is empty", size, context)
	}
	if err := s.holdsWindow(context); err != nil {
		return nil, err
	}
	windows := (s.Len() - 1) / int64(context)
	return &Batches{s, int64(context), int64(size), order.Epochs{Items: windows, Seed: seed}}, nil
}

// PerEpoch returns the number of sequences in an epoch. Epochs follow each other
// without a gap, so one batch may hold the end of one and the start of the next.
func (b *Batches) PerEpoch() int64 { return b.epochs.Items }

// Fill writes the sequences of a step's batch, from the first on, until inputs
// and targets are full. Both are [sequences, context]. It allocates nothing.
func (b *Batches) Fill(step, first int, inputs, targets []int32) {
	// Each epoch shifts its windows within the tokens that are left over, so
	// that those are not always the same ones.
	spare := uint64((b.stream.Len() - 1) % b.context)
	position := int64(step)*b.size + int64(first)
	for ; len(inputs) > 0; position++ {
		window, epochSeed := b.epochs.At(position)
		start := window*b.context + int64(epochSeed%(spare+1))
		b.stream.Read(inputs[:b.context], start)
		b.stream.Read(targets[:b.context], start+1)
		inputs, targets = inputs[b.context:], targets[b.context:]
	}
}

// Padding is the target at positions past the end of a stream. The loss ignores it.
const Padding = -1

// Windows reads a stream in consecutive windows, the last one partial, so that
// every token but the first is a target once.
type Windows struct {
	stream  *Stream
	context int64
}

// Windows returns the windows of context tokens, which must be at least 1.
func (s *Stream) Windows(context int) Windows { return Windows{s, int64(context)} }

// Len returns the number of windows.
func (w Windows) Len() int { return int((w.stream.Len() - 1 + w.context - 1) / w.context) }

// Fill writes the windows from the first on until inputs and targets are full,
// and returns how many targets are real. Past the end of the stream, inputs are
// the end token and targets are [Padding]. It allocates nothing.
func (w Windows) Fill(first int, inputs, targets []int32) int {
	start := w.Tokens(first)
	n := min(int64(len(inputs)), w.stream.Len()-1-start)
	w.stream.Read(inputs[:n], start)
	w.stream.Read(targets[:n], start+1)
	for i := int(n); i < len(inputs); i++ {
		inputs[i], targets[i] = w.stream.tokenizer.End(), Padding
	}
	return int(n)
}

// Tokens returns the number of real targets in the first n windows.
func (w Windows) Tokens(n int) int64 { return min(int64(min(n, w.Len()))*w.context, w.stream.Len()-1) }

// Bytes returns the bytes of text that the targets of the first n windows stand
// for. End tokens have none.
func (w Windows) Bytes(n int) int64 {
	if n >= w.Len() {
		return w.stream.Bytes()
	}
	var total int64
	var id [1]int32
	t := w.stream.tokenizer
	for i := range w.Tokens(n) {
		if w.stream.Read(id[:], i+1); id[0] != t.End() {
			total += int64(len(t.Token(id[0])))
		}
	}
	return total
}
