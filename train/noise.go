package train

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/train/run"
)

// The gradient noise scale is tr(Cov g) / |E g|², in examples (McCandlish et al.
// 2018, "An Empirical Model of Large-Batch Training"). It takes gradients at two
// batch sizes. One is the step's own, of B examples out of n; the other is of a
// random b of those, from a pass that writes nothing but a distance.
//
//	E |g_b - g_B|² = variance (1/b - 1/B)
//	E |g_B|²       = |E g|² + variance (1/B - 1/n)
//
// The paper subtracts two squared norms in the first line. Their distance has the
// same mean, and stays precise when the batch is far larger than the noise scale.

const (
	// By default a run has about noisePoints measurements, at least noiseGap steps apart.
	noisePoints, noiseGap = 200, 10
	// noiseMemory is the share of the running means that a measurement keeps.
	noiseMemory = 0.85
	// fewestNormalized is the smallest batch whose statistics resemble a large one's.
	fewestNormalized = 8
)

// noiseMeter measures the noise scale of a learner's gradient, and changes nothing of the learner's.
type noiseMeter struct {
	learner  *Learner
	part     *pass
	places   [][]*tensor.Dense // the part's inputs, example by example
	distance numbers           // |g_b - g_B|²
	// noiseShare is 1/B - 1/n: how much of the variance is left in a batch's gradient.
	noiseShare float64

	means noiseMeans
	// A checkpoint of the last measured step needs the means from before it.
	before   noiseMeans
	measured int
}

// noiseMeans are the running means of the two sides of the ratio.
type noiseMeans struct {
	Variance, Signal run.Float
	Size             run.Float // of the last measurement
}

// add counts all measurements about the same, although a gradient may shrink a
// thousandfold in a run. Dividing one by its own size would bias the ratio, so
// it is divided by the last one's, unless it is a spike.
func (m *noiseMeans) add(variance, signal, size float64) {
	const spike = 4
	unit := max(cmp.Or(float64(m.Size), size), size/spike)
	m.Variance = noiseMemory*m.Variance + run.Float(variance/unit)
	m.Signal = noiseMemory*m.Signal + run.Float(signal/unit)
	m.Size = run.Float(size)
}

// planNoise settles --noise-every, and compiles the meter unless that is 0.
func (s *Session) planNoise() error {
	settings, f := &s.Settings, s.task.facts()
	learner, plain := s.method.(*Learner)
	size := partSize(*settings.Batch, *settings.MicroBatch, f.whole)
	if !plain || s.options.Graph != nil || size >= f.examples {
		if fill(&settings.NoiseEvery, 0); *settings.NoiseEvery > 0 {
			return usage.Errorf("--noise-every needs a named model with one loss over many examples: leave it out")
		}
	}
	// By default it adds no rows to the log.
	if rows := *settings.LogEvery; rows > 0 && !s.options.Brief {
		fill(&settings.NoiseEvery, rows*ceilDiv(max(s.schedule.Steps/noisePoints, noiseGap), rows))
	}
	if fill(&settings.NoiseEvery, 0); *settings.NoiseEvery == 0 {
		return nil
	}
	s.noise = &noiseMeter{learner: learner, measured: -1, distance: newNumbers("gradient distance", 1)}
	s.noise.noiseShare = max(1/float64(*settings.Batch)-1/float64(f.examples), 0)
	if err := s.noise.compile(size); err != nil {
		return fmt.Errorf("the noise scale (--noise-every 0 does without): %w", err)
	}
	return nil
}

// partSize is the smaller batch: a quarter of a pass, in time and in memory.
// A batch that is too small to split is compared with the next one.
func partSize(batch, micro int, normalized bool) int {
	switch {
	case !normalized:
		return max(micro/4, 1)
	case micro < batch: // The statistics are those of a micro-batch.
		return micro
	}
	return min(max(batch/4, fewestNormalized), batch)
}

func (m *noiseMeter) compile(size int) (err error) {
	l := m.learner
	if m.part, err = l.newPass(size, true); err != nil {
		return err
	}
	scale, distance := l.scaler.scale(), autograd.Const(0)
	for i, gradient := range autograd.PullBack(m.part.Loss, scale, m.part.Weights...) {
		distance = distance.Add(gradient.Div(scale).Sub(l.Layout.Slots()[i].In(l.Gradient.Value())).Square().SumAll())
	}
	if err := m.part.compile(m.distance.at(0).Assign(distance)); err != nil {
		return err
	}
	m.places = make([][]*tensor.Dense, size)
	for _, input := range m.part.inputs {
		for i := range m.places {
			m.places[i] = append(m.places[i], exampleOf(input, i))
		}
	}
	return nil
}

// exampleOf is a batch of one that shares the memory of a batch's i-th example.
func exampleOf(batch *tensor.Dense, i int) *tensor.Dense {
	shape, size := batch.Shape().Clone(), batch.Size()/batch.Shape()[0]
	shape[0] = 1
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(reflect.ValueOf(batch.Data()).Slice(i*size, (i+1)*size).Interface()))
}

// variance estimates tr(Cov g) at a step that the learner has just measured.
func (m *noiseMeter) variance(step int) (float64, error) {
	b := m.learner.batches
	share := 1/float64(m.part.size) - 1/float64(b.Size)
	if m.part.size == b.Size {
		step, share = step+1, 2/float64(b.Size)
	}
	// A full batch is in the order of its file, so the part is drawn.
	drawn := rand.New(rand.NewPCG(^b.Seed, uint64(step))).Perm(b.Size)
	for i, place := range m.places {
		if err := b.Fill(step, drawn[i], place); err != nil {
			return 0, err
		}
		if m.part.keys != nil {
			m.part.keys.Int32s()[i] = randomKey(b.Seed, step, drawn[i])
		}
	}
	err := cmp.Or(m.part.run(), m.distance.read(m.learner.Device))
	return m.distance.host[0] / share, err
}

// measureNoise is the hook that records the gradient's variance and the noise scale.
func (s *Session) measureNoise(_ context.Context, step *Step) error {
	m := s.noise
	if m == nil || step.Diverged || !finite(step.GradNorm) || !step.Every(*s.Settings.NoiseEvery) {
		return nil
	}
	variance, err := m.variance(step.Index)
	squared := step.GradNorm * step.GradNorm
	size := squared + variance/float64(*s.Settings.Batch)
	if err != nil || !finite(size) || size == 0 {
		return err
	}
	m.before, m.measured = m.means, step.Index
	m.means.add(variance, squared-variance*m.noiseShare, size)
	step.Record("grad_variance", variance)
	if m.means.Signal > 0 { // Otherwise the mean gradient is too small for these batches to show.
		step.Record("noise_scale", float64(m.means.Variance/m.means.Signal))
	}
	return nil
}

// stateAt is what a checkpoint of a step holds. The meter may be nil.
func (m *noiseMeter) stateAt(step int) noiseMeans {
	switch {
	case m == nil:
		return noiseMeans{}
	case m.measured == step:
		return m.before
	}
	return m.means
}

// restore takes what stateAt gave. The meter may be nil.
func (m *noiseMeter) restore(means noiseMeans) {
	if m != nil {
		m.means, m.measured = means, -1
	}
}
