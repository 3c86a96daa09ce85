package data

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

// counting returns a stream in which each token is its own position.
func counting(n int) *Stream {
	s := &Stream{info: streamInfo{Tokens: int64(n)}, width: 2}
	for i := range n {
		s.mapped = binary.LittleEndian.AppendUint16(s.mapped, uint16(i))
	}
	return s
}

func batch(b *Batches, step, first, sequences int) (inputs, targets []int32) {
	inputs, targets = make([]int32, sequences*int(b.context)), make([]int32, sequences*int(b.context))
	b.Fill(step, first, inputs, targets)
	return inputs, targets
}

func TestNoTargetRepeatsWithinAnEpoch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		context, size := rapid.IntRange(1, 16).Draw(t, "context"), rapid.IntRange(1, 9).Draw(t, "batch")
		n := rapid.IntRange(context+1, 500).Draw(t, "tokens")
		b, err := counting(n).Batches(context, size, rapid.Uint64().Draw(t, "seed"))
		if err != nil {
			t.Fatal(err)
		}
		perEpoch := int(b.PerEpoch()) * context
		var all []int32
		for step := 0; len(all) < 3*perEpoch; step++ {
			inputs, targets := batch(b, step, 0, size)
			for i := range inputs {
				if targets[i] != inputs[i]+1 || (i%context > 0 && inputs[i] != targets[i-1]) {
					t.Fatalf("inputs %v, targets %v", inputs, targets)
				}
			}
			all = append(all, targets...)
		}
		for epoch := range slices.Chunk(all[:3*perEpoch], perEpoch) {
			slices.Sort(epoch)
			if distinct := len(slices.Compact(epoch)); distinct != perEpoch || n-1-distinct >= context {
				t.Fatalf("an epoch has %d distinct targets of %d", distinct, n-1)
			}
		}
	})
}

func TestBatchIsAFunctionOfSeedAndStep(t *testing.T) {
	s := counting(1000)
	b, _ := s.Batches(4, 8, 7)
	whole, _ := batch(b, 100, 0, 8)
	tail, _ := batch(b, 100, 3, 5)
	head, _ := batch(b, 100, 0, 3)
	if !slices.Equal(whole, append(head, tail...)) {
		t.Error("micro-batches differ from their batch")
	}
	reseeded, _ := s.Batches(4, 8, 8)
	if other, _ := batch(reseeded, 100, 0, 8); slices.Equal(whole, other) {
		t.Error("the seed does not matter")
	}
	// Stored runs resume on this order, so it must never change.
	if got, want := []int32{whole[0], whole[4], whole[8]}, []int32{937, 829, 497}; !slices.Equal(got, want) {
		t.Errorf("the windows start at %v, want %v", got, want)
	}
	if _, err := s.Batches(1000, 1, 0); !usage.Is(err) {
		t.Errorf("a window longer than the stream: %v", err)
	}
}

func TestWindowsPredictEveryTokenButTheFirstOnce(t *testing.T) {
	testenv.Isolate(t)
	s := mustOpen(t, small(writeFile(t, "a.txt", saved(tales("fox", 200))))).Val
	ids := tokens(s)
	rapid.Check(t, func(t *rapid.T) {
		context, size := rapid.IntRange(1, len(ids)+3).Draw(t, "context"), rapid.IntRange(1, 5).Draw(t, "batch")
		w := s.Windows(context)
		inputs, targets := make([]int32, size*context), make([]int32, size*context)
		var seen, predicted []int32
		for first := 0; first < w.Len(); first += size {
			n := w.Fill(first, inputs, targets)
			seen, predicted = append(seen, inputs[:n]...), append(predicted, targets[:n]...)
			text := strings.ReplaceAll(s.tokenizer.Decode(predicted), end, "")
			if n == 0 || w.Bytes(first+size) != int64(len(text)) || w.Tokens(first+size) != int64(len(predicted)) {
				t.Fatalf("%d windows: %d bytes and %d tokens", first+size, w.Bytes(first+size), w.Tokens(first+size))
			}
			for i := n; i < len(inputs); i++ {
				if inputs[i] != s.tokenizer.End() || targets[i] != Padding {
					t.Fatalf("padding %d and %d", inputs[i], targets[i])
				}
			}
		}
		if !slices.Equal(seen, ids[:len(ids)-1]) || !slices.Equal(predicted, ids[1:]) || w.Fill(w.Len()+1, inputs, targets) != 0 {
			t.Fatal("the windows are not the stream")
		}
	})

	b, err := s.Batches(8, 4, 0)
	check(t, err)
	inputs, targets := batch(b, 0, 0, 4)
	if n := testing.AllocsPerRun(10, func() {
		b.Fill(5, 0, inputs, targets)
		s.Windows(8).Fill(1, inputs, targets)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
