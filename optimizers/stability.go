package optimizers

import (
	"fmt"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// Bounded is a Rule whose edge of stability is known (Cohen et al. 2021 and 2022).
type Bounded interface {
	Rule
	// StabilityLimit is the largest product of rate and sharpness at which the rule
	// does not diverge on a quadratic, without clipping or weight decay. If the rule
	// calls [Group.Precondition], the sharpness is the preconditioned one.
	StabilityLimit() float64
}

// StabilityLimit is the sharpness above which steps at a rate are unstable. None
// is known for a rule that is not [Bounded], and there is none at a rate of 0.
func (o *Optimizer) StabilityLimit(rate float64) (limit float64, known bool) {
	if rule, ok := o.rule.(Bounded); ok && rate > 0 {
		return rule.StabilityLimit() / rate, true
	}
	return 0, false
}

// Preconditioned reports whether the rule divides every weight's step by a
// denominator of its own. Its limit is then one on the preconditioned sharpness.
func (o *Optimizer) Preconditioned() bool { return o.preconditioner != nil }

// Preconditioner computes the denominators of the last update, such as Adam's
// sqrt(v̂) + eps, from the state after a number of updates. It returns the same
// flat vector on the optimizer's device each time, or nil before the first update
// and for a rule that is not [Optimizer.Preconditioned].
func (o *Optimizer) Preconditioner(updates int) (*autograd.Variable, error) {
	p := o.preconditioner
	if p == nil || updates < 1 {
		return nil, nil
	}
	if p.program == nil {
		program, err := o.device.Compile(p.assignments...)
		if err != nil {
			return nil, fmt.Errorf("compile the preconditioner of %T: %w", o.rule, err)
		}
		p.program = program
	}
	var numbers []float64
	for _, scalar := range o.scalars {
		numbers = append(numbers, scalar(step{number: updates - 1}))
	}
	if err := o.device.Write(p.scalars, 0, tensor.New(tensor.WithBacking(numbers))); err != nil {
		return nil, err
	}
	return p.diagonal, p.program.Run()
}

// denominatorOf is what the update of a group divides by.
type denominatorOf struct {
	group *Group
	value *autograd.Value
}

type preconditioner struct {
	diagonal, scalars *autograd.Variable
	assignments       []autograd.Assignment
	program           autograd.Program // compiled when first needed
}

// preconditioner takes the update's own denominators, with each state as it was
// stored in place of the formula that advanced it. So no rule states them twice.
func (b *builder) preconditioner() *preconditioner {
	p := &preconditioner{
		diagonal: b.layout.NewVariable("preconditioner"),
		scalars:  autograd.NewVariable("preconditioner scalars", autograd.Float, len(b.scalars)),
	}
	covered := 0
	for _, d := range b.denominators {
		stored := autograd.Rewrite([]*autograd.Value{d.value}, func(v *autograd.Value, in []*autograd.Value) *autograd.Value {
			if i := slices.Index(b.values, v); i >= 0 {
				return b.targets[i]
			}
			if i := slices.Index(b.standIns, v); i >= 0 {
				return p.scalars.Value().Slice(0, i, i+1).Reshape()
			}
			return v.With(in...)
		})[0]
		start, end := b.layout.Span(d.group.Role, d.group.Role)
		target := d.group.place.In(p.diagonal.Value().Slice(0, start, end))
		p.assignments, covered = append(p.assignments, target.Assign(stored)), covered+target.Size()
	}
	if covered != b.layout.Size() {
		return nil
	}
	return p
}
