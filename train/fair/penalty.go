package fair

import (
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/optimizers/constrained"
)

// meanPull estimates a penalty's multipliers. They are ρ times the violation, but
// with a large ρ that is 0 in one step and huge in the next. What balances the
// loss is its mean, in which a step counts as much as it moved the weights.
type meanPull struct {
	device      autograd.Device
	rho         func(step int) float64
	peak        float64
	mean, knobs *autograd.Variable // the knobs are ρ, and the step's share in the mean
	knobsOnHost *tensor.Dense
	program     autograd.Program
}

// pullShare is the share in the mean of a step at the peak rate.
const pullShare = 0.05

func newMeanPull(device autograd.Device, c constrained.Constraint, s Settings) (_ *meanPull, err error) {
	p := &meanPull{
		device: device, rho: s.solver().PenaltyAt, peak: s.Peak, mean: autograd.NewVariable("mean pull", autograd.Float, c.True.Size()),
		knobs: autograd.NewVariable("knobs", autograd.Float, 2), knobsOnHost: tensor.New(tensor.WithBacking(make([]float64, 2))),
	}
	mean, rho, share := p.mean.Value(), p.knobs.Value().Slice(0, 0, 1), p.knobs.Value().Slice(0, 1, 2)
	pull := c.True.Reshape(mean.Size()).ReLU().Mul(rho)
	p.program, err = device.Compile(mean.Assign(mean.Add(pull.Sub(mean).Mul(share))))
	return p, err
}

// add comes before the step's update.
func (p *meanPull) add(step int, rate float64) error {
	if rate == 0 {
		return nil
	}
	knobs := p.knobsOnHost.Float64s()
	knobs[0], knobs[1] = p.rho(step), pullShare*min(rate/p.peak, 1)
	if err := p.device.Write(p.knobs, 0, p.knobsOnHost); err != nil {
		return err
	}
	return p.program.Run()
}
