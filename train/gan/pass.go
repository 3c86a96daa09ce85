package gan

import (
	"context"
	"math/rand/v2"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// input is a variable, and the host memory from which it is filled.
type input struct {
	*autograd.Variable
	host *tensor.Dense
}

func newInput(device autograd.Device, node *gorgonia.Node) input {
	v := autograd.VariableFor(node)
	return input{v, tensor.New(tensor.Of(device.Precision().Dtype(v.Value().Kind())), tensor.WithShape(v.Value().Shape()...))}
}

func (i input) write(device autograd.Device) error { return device.Write(i.Variable, 0, i.host) }

// pass is the model's graph for a batch size, in primitives.
type pass struct {
	rows, keys                     input
	loss, generatorLoss, generated *autograd.Value
}

// parts has each tensor of the weights, by name.
func (n Network) parts() map[string]*autograd.Value {
	parts := map[string]*autograd.Value{}
	for _, slot := range n.Layout.Slots() {
		parts[slot.Name] = slot.In(n.Weights.Value())
	}
	return parts
}

func newPass(n Network, batch int, weights map[string]*autograd.Value) (*pass, error) {
	graph, generatorLoss, err := n.Model.Game(batch)
	if err != nil {
		return nil, err
	}
	p := &pass{rows: newInput(n.Device, graph.Inputs[0]), keys: newInput(n.Device, graph.Keys)}
	bound := map[*gorgonia.Node]*autograd.Value{graph.Inputs[0]: p.rows.Value(), graph.Keys: p.keys.Value()}
	for name, node := range graph.Weights {
		bound[node] = weights[name]
	}
	values, err := autograd.Lower(bound, graph.Loss, generatorLoss, graph.Logits)
	if err != nil {
		return nil, err
	}
	p.loss, p.generatorLoss, p.generated = values[0], values[1], values[2]
	return p, nil
}

// drawKeys decides the noise of one batch.
func (p *pass) drawKeys(device autograd.Device, seed, batch uint64) error {
	var source rand.PCG
	source.Seed(seed, batch)
	for i, keys := 0, p.keys.host.Int32s(); i < len(keys); i++ {
		keys[i] = int32(source.Uint64() >> (64 - autograd.HashBits))
	}
	return p.keys.write(device)
}

// Sampler generates rows with a network's weights as they are at each call.
type Sampler struct {
	device  autograd.Device
	pass    *pass
	program autograd.Program
	host    *tensor.Dense
}

const samplerBatch = 256

// NewSampler compiles the generator.
func NewSampler(n Network) (*Sampler, error) {
	p, err := newPass(n, samplerBatch, n.parts())
	if err != nil {
		return nil, err
	}
	s := &Sampler{device: n.Device, pass: p, host: tensor.New(tensor.Of(tensor.Float64), tensor.WithShape(samplerBatch, n.Model.Features))}
	s.program, err = n.Device.Compile(p.rows.Value().Assign(p.generated))
	return s, err
}

// Each calls visit with count rows in turn, which it must not keep. They depend
// on the seed alone, so a smaller count gives a prefix of a larger one's rows.
func (s *Sampler) Each(ctx context.Context, count int, seed uint64, visit func(row []float64) error) error {
	width := s.host.Shape()[1]
	for i := range count {
		if i%samplerBatch == 0 {
			// Training counts its batches up from 0, so counting down gives other noise.
			if err := s.generate(ctx, seed, ^uint64(i)); err != nil {
				return err
			}
		}
		if err := visit(s.host.Float64s()[i%samplerBatch*width:][:width]); err != nil {
			return err
		}
	}
	return nil
}

// Rows returns the rows of [Sampler.Each].
func (s *Sampler) Rows(ctx context.Context, count int, seed uint64) (rows [][]float64, err error) {
	err = s.Each(ctx, count, seed, func(row []float64) error {
		rows = append(rows, append([]float64(nil), row...))
		return nil
	})
	return rows, err
}

func (s *Sampler) generate(ctx context.Context, seed, batch uint64) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := s.pass.drawKeys(s.device, seed, batch); err != nil {
		return err
	}
	if err := s.program.Run(); err != nil {
		return err
	}
	return s.device.Read(s.pass.rows.Variable, 0, s.host)
}
