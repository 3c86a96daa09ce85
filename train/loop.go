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
	// Metrics is the step's row: loss, lr and grad_norm, then what hooks recorded.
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
	for ; ; l.Step++ {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		start := time.Now()
		loss, gradNorm, err := l.Stepper.Measure(ctx, l.Step)
		if err != nil {
			return err
		}
		measuring := time.Since(start)
		if l.Step == 0 {
			l.FirstLoss = loss
		}

		s := &l.current
		*s = Step{Index: l.Step, Loss: loss, Rate: l.Rate(l.Step), GradNorm: gradNorm, Metrics: s.Metrics[:0]}
		s.Diverged = !l.sound(loss, gradNorm)
		s.Last = s.Diverged || l.Step >= until
		s.Record("loss", loss)
		s.Record("lr", s.Rate)
		s.Record("grad_norm", gradNorm)
		err = l.runHooks(ctx, s)
		if s.Diverged {
			return errors.Join(&Divergence{Step: l.Step, Loss: loss, GradNorm: gradNorm, Limit: l.limit()}, err)
		}
		if s.Last || err != nil {
			return err
		}

		start = time.Now()
		if err := l.Stepper.Update(l.Step, s.Rate); err != nil {
			return fmt.Errorf("%w at step %d: %w", errUpdate, l.Step, err)
		}
		l.Busy += measuring + time.Since(start)
	}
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

func (l *Loop) sound(loss, gradNorm float64) bool {
	return finite(loss) && finite(gradNorm) && loss < l.limit()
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
