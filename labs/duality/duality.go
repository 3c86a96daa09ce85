package duality

import (
	"context"
	"errors"

	"thalweg/autograd"
	"thalweg/labs/lab"
	"thalweg/optimizers/constrained"
)

// Lab holds the flags.
type Lab struct {
	Data string `placeholder:"NAME|PATH" help:"A table with two classes, for the SVM; demo (generated) by default."`
}

// Validate implements [lab.Lab].
func (*Lab) Validate() error { return nil }

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	// The user's data is read first, so that a mistake in it costs no wait.
	machine, err := openSVM(ctx, n, l.Data)
	if err != nil {
		return err
	}
	for _, study := range []func(context.Context, *lab.Notebook) error{leastNorm, machine.study, decisionProcesses} {
		if err := study(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

// follow solves a problem from a start, and returns a report after each stride of steps.
func follow(ctx context.Context, p constrained.Problem, start []float64, s constrained.Settings, strides, stride int) (reports []constrained.Report, err error) {
	device, err := lab.OpenCPU()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	solver, err := constrained.New(device, p, s)
	if err != nil {
		return nil, err
	}
	if err := autograd.WriteFloats(device, p.Point, start); err != nil {
		return nil, err
	}
	for step := range strides * stride {
		if err := solver.Step(ctx, step, 1); err != nil {
			return nil, err
		}
		if (step+1)%stride == 0 {
			report, err := solver.Report()
			if err != nil {
				return nil, err
			}
			reports = append(reports, report)
		}
	}
	return reports, nil
}
