package train

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"thalweg/train/run"
)

// Stepper is a training step in two halves, so that the loop can look at a
// gradient before it is applied. [Learner] is the one for networks.
type Stepper interface {
	// Measure computes the loss and the gradient on a step's batch. It leaves
	// the weights alone, and gives the same result when it is repeated.
	Measure(ctx context.Context, step int) (loss, gradNorm float64, err error)
	// Update applies the gradient of the last Measure.
	Update(step int, rate float64) error
}

// Step is what a hook sees: the weights after Index updates, and their gradient.
type Step struct {
	Index                int
	Loss, Rate, GradNorm float64
	// Last says that no update follows: the run ends, pauses or has diverged here.
	Last     bool
	Diverged bool
	// Skipped says that the gradient overflowed in f16. The update only lowers the loss scale.
	Skipped bool
	// Ahead says that the device has gone on, since the step is not watched: the
	// weights and the gradient there are no longer this step's.
	Ahead bool
	// Metrics is the step's row: loss, lr and grad_norm, then what hooks recorded.
	// A skipped step has skipped and overflowed_scale in the place of grad_norm.
	Metrics []run.Metric
}

// Record adds a metric to the step's row.
func (s *Step) Record(name string, value float64) {
	s.Metrics = append(s.Metrics, run.Metric{Name: name, Value: value})
}

// Every reports whether the step is a multiple of n, or the last. It is false for n = 0.
func (s *Step) Every(n int) bool { return n > 0 && (s.Last || s.Index%n == 0) }

// Hook runs at every step, between the gradient and the update. It must not keep the Step.
type Hook struct {
	Name string
	Run  func(context.Context, *Step) error
}

// lossLimit is how many times its first loss, or 1 if that is more, a run may not reach.
const lossLimit = 1000

// Loop drives a Stepper. Its fields below the hooks say where it stands, so a
// run is resumed or replayed by setting them.
type Loop struct {
	Stepper Stepper
	Rate    func(step int) float64
	Hooks   []Hook
	// Unwatched, if not nil, reports whether no hook needs a step's weights or
	// gradient, or changes its rate. A GPU then does not wait for the hooks.
	Unwatched func(step int) bool

	// Step is the number of updates so far.
	Step int
	// FirstLoss is the loss of step 0, against which divergence is judged.
	FirstLoss float64
	// Busy is the time spent in the steps that were applied, without their hooks.
	Busy time.Duration

	current Step
}

// Run trains until the weights have had the given number of updates, and
// measures those weights too. It returns a *[Divergence], without applying that
// step, if the loss or the gradient goes bad; and the context's cause if that
// ends first. It allocates nothing beyond what the stepper and the hooks do.
func (l *Loop) Run(ctx context.Context, until int) error {
	if q := l.queue(); q != nil {
		defer q.forget()
	}
	for s := &l.current; ; l.Step++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		start := time.Now()
		if err := l.measure(ctx, s, until); err != nil {
			return err
		}
		measuring := time.Since(start)
		err := l.runHooks(ctx, s)
		switch {
		case s.Diverged:
			return errors.Join(&Divergence{Step: l.Step, Loss: s.Loss, GradNorm: s.GradNorm, Limit: l.limit()}, err)
		case s.Ahead && err != nil:
			l.Step++ // which is where the weights are
			return err
		case s.Last || err != nil:
			return err
		case s.Ahead:
			l.Busy += time.Since(start) // The device has worked during the hooks.
			continue
		}

		start = time.Now()
		if err := l.Stepper.Update(l.Step, s.Rate); err != nil {
			return fmt.Errorf("%w at step %d: %w", errUpdate, l.Step, err)
		}
		l.Busy += measuring + time.Since(start)
	}
}

// measure fills in what the hooks see of the current step.
func (l *Loop) measure(ctx context.Context, s *Step, until int) (err error) {
	*s = Step{Index: l.Step, Rate: l.Rate(l.Step), Metrics: s.Metrics[:0]}
	q := l.queue()
	if s.Ahead = q != nil && l.Unwatched != nil && 0 < l.Step && l.Step < until && l.Unwatched(l.Step); s.Ahead {
		if s.Loss, s.GradNorm, err = q.measureAhead(ctx, l.Step, s.Rate, l.limit()); err != nil {
			return err
		}
		// The device has not applied a step that diverged, but it has replaced its gradient.
		s.Ahead = l.sound(s.Loss, s.GradNorm)
	}
	if !s.Ahead {
		if s.Loss, s.GradNorm, err = l.Stepper.Measure(ctx, l.Step); err != nil {
			return err
		}
	}
	if l.Step == 0 {
		l.FirstLoss = s.Loss
	}
	s.Diverged = !l.sound(s.Loss, s.GradNorm)
	s.Last, s.Skipped = s.Diverged || l.Step >= until, !s.Diverged && !finite(s.GradNorm)
	s.Record("loss", s.Loss)
	s.Record("lr", s.Rate)
	if s.Skipped {
		s.Record("skipped", 1)
		s.Record("overflowed_scale", l.overflowed())
	} else {
		s.Record("grad_norm", s.GradNorm)
	}
	return nil
}

// queue is nil unless the stepper can work ahead. One that only embeds a Learner may do more in a step.
func (l *Loop) queue() *queue {
	if learner, ok := l.Stepper.(*Learner); ok {
		return learner.queue
	}
	return nil
}

// overflowed is the loss scale at which the last measurement overflowed, or 0.
func (l *Loop) overflowed() float64 {
	if scaled, ok := l.Stepper.(interface{ overflowed() float64 }); ok {
		return scaled.overflowed()
	}
	return 0
}

// errUpdate is the one error after which the weights belong to no step.
var errUpdate = errors.New("the update failed")

func (l *Loop) runHooks(ctx context.Context, s *Step) error {
	for _, hook := range l.Hooks {
		if err := hook.Run(ctx, s); err != nil {
			return fmt.Errorf("%s at step %d: %w", hook.Name, s.Index, err)
		}
	}
	return nil
}

func (l *Loop) limit() float64 { return lossLimit * max(1, l.FirstLoss) }

// sound judges the last measurement.
func (l *Loop) sound(loss, gradNorm float64) bool {
	return finite(loss) && (finite(gradNorm) || l.overflowed() > 0) && loss < l.limit()
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// Divergence is the error of a run whose loss or gradient went bad.
type Divergence struct {
	Step                  int
	Loss, GradNorm, Limit float64
	// Tensor is the first parameter affected, and Trouble says how. A bare
	// [Loop] knows no parameters, and leaves them empty.
	Tensor, Trouble string
}

func (d *Divergence) Error() string {
	reason := fmt.Sprintf("the loss is %.4g, and the limit is %.4g", d.Loss, d.Limit)
	if !finite(d.Loss) {
		reason = fmt.Sprintf("the loss is %v", d.Loss)
	} else if !finite(d.GradNorm) {
		reason = fmt.Sprintf("the gradient's norm is %v", d.GradNorm)
	}
	if d.Tensor != "" {
		reason += fmt.Sprintf("; first affected: %s, %s", d.Tensor, d.Trouble)
	}
	return fmt.Sprintf("diverged at step %d: %s", d.Step, reason)
}
