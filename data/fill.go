package data

import (
	"thalweg/data/internal/order"
	"thalweg/internal/usage"
)

// ExampleBatches is the order in which a run trains on examples. An epoch visits
// each once. A batch is a pure function of the seed and the step, so there is no
// state to save.
type ExampleBatches struct {
	examples *Examples
	size     int
	epochs   order.Epochs
	augment  bool
}

// Batches returns batches of size examples. If that is all of them, every batch
// holds them in order. With augment, images are cropped and flipped at random.
func (e *Examples) Batches(size int, seed uint64, augment bool) (*ExampleBatches, error) {
	if size < 1 || size > e.Len() {
		return nil, usage.Errorf("--batch %d does not fit the %d training examples; give 1 to %[2]d", size, e.Len())
	}
	if augment && e.matrix != nil {
		return nil, usage.Errorf("--augment crops and flips images, but the data is a table")
	}
	return &ExampleBatches{e, size, order.Epochs{Items: int64(e.Len()), Seed: seed}, augment}, nil
}

// PerEpoch returns the number of examples in an epoch. Epochs follow each other
// without a gap, so one batch may hold the end of one and the start of the next.
func (b *ExampleBatches) PerEpoch() int64 { return b.epochs.Items }

// A Batch is a choice of examples, which [Fill] writes out.
type Batch struct {
	ExampleBatches
	step int
}

// At returns the batch of a step.
func (b *ExampleBatches) At(step int) Batch { return Batch{*b, step} }

// InOrder returns all the examples as one batch, for evaluation.
func (e *Examples) InOrder() Batch {
	return Batch{ExampleBatches: ExampleBatches{examples: e, size: e.Len(), epochs: order.Epochs{Items: int64(e.Len())}}}
}

// Example returns the index in its split of the batch's i-th example.
func (b Batch) Example(i int) int {
	if b.size == b.examples.Len() {
		return i
	}
	example, _ := b.epochs.At(int64(b.step)*int64(b.size) + int64(i))
	return int(example)
}

// Fill writes len(targets) examples of a batch, from the first on, and returns
// how many are real. Inputs is [examples, features]. Past the end of the batch,
// inputs are 0, labels are [Padding] and regression targets are 0. It allocates
// nothing, and several goroutines may fill parts of one batch.
func Fill[I float32 | float64, T int32 | float32 | float64](b Batch, first int, inputs []I, targets []T) int {
	e := b.examples
	features := e.encoding.Features()
	count := max(0, min(len(targets), b.size-first))
	var levels levels[I]
	levels.set(e.encoding)
	for i := range count {
		example, out := b.Example(first+i), inputs[i*features:(i+1)*features]
		if e.matrix != nil {
			fillRow(out, e.matrix, example)
		} else {
			levels.fill(out, e.pixels[int(e.rows[example])*features:][:features], e.encoding.Shape, b.view(example))
		}
		if e.labels != nil {
			targets[i] = T(e.labels[example])
		} else {
			targets[i] = T(e.targets[example])
		}
	}
	clear(inputs[count*features : len(targets)*features])
	for i := count; i < len(targets); i++ {
		if targets[i] = 0; e.labels != nil {
			targets[i] = Padding
		}
	}
	return count
}

func fillRow[I float32 | float64](out []I, m *Matrix, row int) {
	columns, values := m.Row(row)
	if m.Sparse() {
		clear(out)
		for k, j := range columns {
			out[j] = I(values[k])
		}
		return
	}
	for j, v := range values {
		out[j] = I(v)
	}
}

// cropPadding is how far a crop may reach beyond each edge of an image.
const cropPadding = 4

// A view shifts an image, after mirroring it or not.
type view struct {
	down, right int
	mirrored    bool
}

func (b Batch) view(example int) view {
	if !b.augment {
		return view{}
	}
	const places = 2*cropPadding + 1
	random := order.Mix(order.Mix(order.Mix(b.epochs.Seed, 1), uint64(b.step)), uint64(example))
	return view{int(random/2%places) - cropPadding, int(random/2/places%places) - cropPadding, random%2 == 1}
}

// levels holds the normalized value of each byte in each channel.
type levels[I float32 | float64] [4][256]I

func (l *levels[I]) set(e *Encoding) {
	for c, mean := range e.Mean {
		for v := range l[c] {
			l[c][v] = I((float64(v)/255 - mean) / e.Deviation[c])
		}
	}
}

// fill writes a view of an image. What lies outside it is 0, the mean colour.
func (l *levels[I]) fill(out []I, pixels []byte, shape []int, v view) {
	height, width, channels := shape[0], shape[1], shape[2]
	if v.down != 0 || v.right != 0 {
		clear(out)
	}
	run := width - max(v.right, -v.right)
	to, from := max(v.right, 0), max(-v.right, 0)
	if v.mirrored {
		from = to
	}
	for y := max(v.down, 0); y < min(height, height+v.down) && run > 0; y++ {
		dst := out[(y*width+to)*channels:][:run*channels]
		src := pixels[((y-v.down)*width+from)*channels:][:run*channels]
		l.fillRun(dst, src, channels, v.mirrored)
	}
}

func (l *levels[I]) fillRun(dst []I, src []byte, channels int, mirrored bool) {
	at, stride := 0, channels
	if mirrored {
		at, stride = len(src)-channels, -channels
	}
	if channels == 3 {
		for ; len(dst) >= 3; dst, at = dst[3:], at+stride {
			pixel := src[at : at+3 : at+3]
			dst[0], dst[1], dst[2] = l[0][pixel[0]], l[1][pixel[1]], l[2][pixel[2]]
		}
		return
	}
	for c := range channels {
		level := &l[c]
		for i, j := c, at+c; i < len(dst); i, j = i+channels, j+stride {
			dst[i] = level[src[j]]
		}
	}
}
