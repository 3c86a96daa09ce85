package train

import "thalweg/autograd"

// The loss scale is a power of two, so scaling rounds nothing. It starts and moves as PyTorch's does.
const (
	lossScaleName   = "loss scale"
	firstLossScale  = 1 << 16
	mostLossScale   = 1 << 24
	stepsToDoubling = 2000
)

// lossScaler keeps gradients within the narrow range of f16 (Micikevicius et al.
// 2018, "Mixed Precision Training"). The backward pass starts from the scale and
// not from 1. A step whose gradient overflows is skipped and halves the scale,
// and many steps without that double it. All of this happens on the device.
//
// A nil scaler, which the other precisions have, changes nothing.
type lossScaler struct {
	// state is the scale, or 0 for the first one, and the steps since it changed.
	state numbers
}

func newLossScaler(precision autograd.Precision) *lossScaler {
	if precision != autograd.F16 {
		return nil
	}
	return &lossScaler{newNumbers(lossScaleName, 2)}
}

func (s *lossScaler) scale() *autograd.Value {
	if s == nil {
		return autograd.Const(1)
	}
	return s.state.at(0).Select(s.state.at(0), autograd.Const(firstLossScale))
}

// unscale returns the true gradient, and the assignments that leave it in the place of the scaled one.
func (s *lossScaler) unscale(scaled *autograd.Value) (*autograd.Value, []autograd.Assignment) {
	if s == nil {
		return scaled, nil
	}
	gradient := scaled.Mul(autograd.Const(1).Div(s.scale()))
	return gradient, []autograd.Assignment{scaled.Assign(gradient)}
}

// overflowed is the scale if the gradient is not finite, and otherwise 0. At a
// scale of 1 the scaling is not to blame, and it is 0 too.
func (s *lossScaler) overflowed(finite *autograd.Value) *autograd.Value {
	zero := autograd.Const(0)
	if s == nil {
		return zero
	}
	return finite.Select(zero, autograd.Const(1).Less(s.scale()).Select(s.scale(), zero))
}

// adapt moves the scale after a step, unless its loss has gone bad.
func (s *lossScaler) adapt(lossIsSound, overflowed *autograd.Value) []autograd.Assignment {
	if s == nil {
		return nil
	}
	scale, steps := s.scale(), s.state.at(1).Shift(1)
	doubles := autograd.Const(stepsToDoubling - 1).Less(steps)
	grown := doubles.Select(scale.Scale(2).Min(autograd.Const(mostLossScale)), scale)
	set := func(i int, next *autograd.Value) autograd.Assignment {
		return s.state.at(i).Assign(lossIsSound.Select(next, s.state.at(i)))
	}
	return []autograd.Assignment{set(0, overflowed.Select(scale.Scale(0.5), grown)), set(1, overflowed.Add(doubles).Select(autograd.Const(0), steps))}
}
