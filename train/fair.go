package train

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/optimizers"
	"thalweg/optimizers/constrained"
	"thalweg/schedules"
	"thalweg/train/console"
	"thalweg/train/fair"
	"thalweg/train/run"
)

var fairFlags = strings.Fields("fair fair-gap fair-method fair-rate")

const (
	// fairBatch and fairSteps are defaults. A small batch holds too few examples near the boundary.
	fairBatch, fairSteps = 1024, 1000
	// mostGroups keeps the constraints, one for each pair, few.
	mostGroups = 32
	// gapTolerance is by how much a run may miss its gap, beside one example of the smallest group.
	gapTolerance = 0.005
)

// resolveFair settles the flags of a constrained run.
func (s *Settings) resolveFair() error {
	if s.Fair == nil {
		for _, flag := range fairFlags {
			if !s.field(flag).IsNil() {
				return usage.Errorf("--%s has no effect without --fair, which names the column of the groups", flag)
			}
		}
		return nil
	}
	var names []string
	for _, method := range fair.Methods() {
		names = append(names, string(method))
	}
	fill(&s.FairGap, 0.02)
	fill(&s.FairMethod, names[0])
	fill(&s.FairRate, fair.DefaultRate(constrained.Method(*s.FairMethod)))
	if *s.Schedule == string(schedules.Cosine) {
		fill(&s.MinLR, 0) // The last weights are judged, so they must come to rest.
	}
	switch {
	case s.lifts():
		return usage.Errorf("--fair trains by backpropagation: leave --method out")
	case *s.FairGap < 0:
		return usage.Errorf("%w: no gap is below 0, and --fair-gap is %v; give 0 to 1", constrained.ErrInfeasible, *s.FairGap)
	case *s.FairMethod == string(constrained.ProjectedGradient):
		return usage.Errorf("--fair-method %s needs a set that can be projected onto, and the fair classifiers are none: give one of %s", *s.FairMethod, strings.Join(names, ", "))
	}
	return checkChoice("fair-method", *s.FairMethod, names)
}

// grouped is a classifier's task whose examples belong to groups.
type grouped interface {
	task
	// population has the training split first.
	population() population
	// example is the place in that split of a step's i-th example.
	example(step, i int) int
	// score records a split's loss and accuracy, and writes its predictions.
	score(ctx context.Context, n *Network, of split, s *Step, predictions []int32) error
}

type population struct {
	classes, groups []string
	splits          []split
}

// fairTask trains a classifier under demographic parity.
type fairTask struct {
	grouped
	known    facts
	people   population
	settings *Settings
	console  *console.Console
	trainer  *fair.Trainer
	rates    map[string][]float64 // by split, at the last validation
}

// orFair makes a task that is [grouped] take --fair.
func orFair(open func(*opening) (task, error)) func(*opening) (task, error) {
	return func(o *opening) (task, error) {
		if o.settings.Fair == nil {
			return open(o)
		}
		o.preset.batch, o.preset.demoSteps = fairBatch, fairSteps
		if m := o.preset.labelled; m != nil {
			longer := *m
			longer.fewestSteps = fairSteps
			o.preset.labelled = &longer
		}
		opened, err := open(o)
		if err != nil {
			return nil, err
		}
		t := &fairTask{grouped: opened.(grouped), known: opened.facts(), settings: o.settings, console: o.console, rates: map[string][]float64{}}
		t.people = t.population()
		if err := t.check(); err != nil {
			return nil, errors.Join(err, t.Close())
		}
		t.known.whole, t.known.hash = true, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, t.known.hash, t.parity().Groups)))
		t.known.validationGap += t.known.examples // The training split is scored too.
		return t, nil
	}
}

func (t *fairTask) parity() fair.Parity {
	return fair.Parity{Groups: t.people.splits[0].groups, Gap: *t.settings.FairGap}
}

// sizes counts the training examples of each group that has some.
func (t *fairTask) sizes() []float64 {
	return slices.DeleteFunc(fair.Sizes(t.parity().Groups), func(size float64) bool { return size == 0 })
}

func (t *fairTask) check() error {
	s := t.settings
	switch groups := len(t.sizes()); {
	case len(t.people.classes) != 2:
		return usage.Errorf("--fair compares how often groups get one of two classes, and the target has %d", len(t.people.classes))
	case groups < 2 || len(t.people.groups) > mostGroups:
		return usage.Errorf("--fair needs a column with 2 to %d groups in the training data, and %q has %d: choose another, or put its values in bands", mostGroups, *s.Fair, groups)
	case slices.Equal(t.parity().Groups, t.people.splits[0].labels):
		return usage.Errorf("--fair %s is the target itself: name the column of the groups", *s.Fair)
	case valueOr(s.MicroBatch, *s.Batch) < *s.Batch:
		return usage.Errorf("--fair computes the whole batch at once: leave --micro-batch out")
	}
	return nil
}

func (t *fairTask) facts() facts { return t.known }

type fairMethod struct{ *fair.Trainer }

func (m fairMethod) state() []*autograd.Variable { return m.State() }

func (t *fairTask) method(n *Network, batches Batches, optimizer optimizers.Settings) (method, error) {
	s := t.settings
	schedule, err := s.plan(t.known) // It is settled, and comes out the same again.
	if err != nil {
		return nil, err
	}
	p, err := n.newPass(batches.Size, true)
	if err != nil {
		return nil, err
	}
	p.allocate()
	classifier := fair.Classifier{Device: n.Device, Layout: n.Layout, Weights: n.Weights, Loss: p.Loss, Logits: p.Logits}
	classifier.Send = func(step int, examples []int32) error {
		for i := range examples {
			examples[i] = int32(t.example(step, i))
		}
		if err := batches.Fill(step, 0, p.inputs); err != nil {
			return err
		}
		return p.send()
	}
	t.trainer, err = fair.NewTrainer(classifier, fair.Settings{
		Parity: t.parity(), Method: constrained.Method(*s.FairMethod), Rate: *s.FairRate,
		Optimizer: optimizer, Steps: schedule.Steps, Peak: schedule.Peak,
	})
	return fairMethod{t.trainer}, err
}

func (t *fairTask) validate(ctx context.Context, n *Network, _ int, s *Step) error {
	for _, of := range t.people.splits {
		if of.name == "test" && !s.Last {
			continue
		}
		predictions := make([]int32, of.count)
		if err := t.score(ctx, n, of, s, predictions); err != nil {
			return err
		}
		// A split may lack all groups but one, and then has no gap.
		if t.rates[of.name] = fair.Rates(predictions, of.groups); finite(fair.Gap(t.rates[of.name])) {
			s.Record(of.name+"_gap", fair.Gap(t.rates[of.name]))
		}
	}
	price, err := t.trainer.Price()
	s.Record("multiplier", price)
	return err
}

// conclude gives each group's share, and says whether the constraint is met.
func (t *fairTask) conclude(ctx context.Context, n *Network, summary *run.Summary) error {
	if summary.Status == run.Finished && t.rates["train"] != nil {
		shares := map[string]map[string]float64{}
		for _, of := range t.people.splits {
			shares[of.name] = t.printShares(of.name)
		}
		gap, allowed := fair.Gap(t.rates["train"]), *t.settings.FairGap
		met := gap <= allowed+gapTolerance+1/slices.Min(t.sizes())
		if summary.Details["shares"], summary.Details["constraint"] = shares, "met"; !met {
			summary.Details["constraint"] = "not met"
			t.console.Printf("warning: the constraint is not met: the gap in training is %.4f, and %v is allowed. Train for more --steps; "+
				"raise --fair-rate if the multiplier was still rising, and lower it if the gap swings.", gap, allowed)
		}
	}
	return t.grouped.conclude(ctx, n, summary)
}

func (t *fairTask) printShares(split string) map[string]float64 {
	shares, line := map[string]float64{}, ""
	for group, rate := range t.rates[split] {
		if name := t.people.groups[group]; finite(rate) {
			shares[name], line = rate, line+fmt.Sprintf("  %q %.2f%%", name, 100*rate)
		}
	}
	t.console.Printf("%-5s predicted %q:%s", split, t.people.classes[1], line)
	return shares
}

// FairProblem states the problem of a run with Fair on all its training data,
// for a [constrained.Inspector] on the network's device, and returns its multipliers.
func (s *Session) FairProblem() (problem constrained.Problem, multipliers []float64, err error) {
	t, ok := s.task.(*fairTask)
	if !ok {
		return problem, nil, usage.Errorf("this run has no constraint: set Fair")
	}
	n, all := s.Network, t.people.splits[0]
	p, err := n.newPass(all.count, false)
	if err != nil {
		return problem, nil, err
	}
	p.allocate()
	all.fill(0, p.inputs)
	problem = constrained.Problem{Point: n.Weights, Layout: n.Layout, Objective: p.Loss, Constraints: []constrained.Constraint{t.parity().Constraint(p.Logits)}}
	multipliers, err = t.trainer.Multipliers()
	return problem, multipliers, errors.Join(err, p.send())
}
