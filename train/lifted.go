package train

import (
	"errors"
	"maps"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/optimizers/lifted"
)

// methodFlags are the flags that only some of mlp's methods take.
var methodFlags = []string{"penalty", "inner", "saddle", "block", "hidden-cost"}

// lifts reports whether --method replaces the plain [Learner].
func (s *Settings) lifts() bool { return s.Method != nil && *s.Method != string(lifted.Backprop) }

func takesFlag(m lifted.Method, flag string) bool {
	switch flag {
	case "saddle":
		return m == lifted.Lagrangian
	case "block":
		return m == lifted.BlockProp || m == lifted.DeepSupervision
	case "hidden-cost":
		return m == lifted.MovingTargets
	}
	return m.Lifts()
}

func (s *Settings) unusedByMethod() (flags []unusedFlag) {
	for _, flag := range methodFlags {
		if s.Method != nil && !takesFlag(lifted.Method(*s.Method), flag) {
			flags = append(flags, unusedFlag{flag, "--method " + *s.Method})
		}
	}
	return flags
}

// withMethod is the preset as --method changes it.
func (p preset) withMethod(s *Settings) (preset, error) {
	if !slices.Contains(p.flags, "method") {
		return p, nil
	}
	for _, flag := range methodFlags {
		if s.Method == nil && !s.field(flag).IsNil() {
			return p, usage.Errorf("--%s has no effect with backpropagation: leave it out, or choose a --method that takes it", flag)
		}
	}
	if !s.lifts() {
		return p, nil
	}
	var names []string
	for _, m := range lifted.Methods() {
		names = append(names, string(m))
	}
	if p.open = openLifted; lifted.Method(*s.Method).Solves() {
		p.opt, p.tuning.rates = "sgd", maps.Clone(p.tuning.rates)
		p.tuning.rates["sgd"] = 1
	}
	return p, checkChoice("method", *s.Method, names)
}

// liftedTask is mlp's task, trained by a method of package lifted.
type liftedTask struct {
	*labelledTask
	settings *Settings
	chosen   lifted.Settings
}

func openLifted(o *opening) (task, error) {
	s := o.settings
	chosen, err := s.liftedSettings()
	if err != nil {
		return nil, err
	}
	opened, err := openLabelled(o)
	if err != nil {
		return nil, err
	}
	t := &liftedTask{opened.(*labelledTask), s, chosen}
	if t.known.whole = true; valueOr(s.MicroBatch, *s.Batch) < *s.Batch {
		return nil, errors.Join(usage.Errorf("--method %s works on its whole batch at once: leave --micro-batch out", *s.Method), t.Close())
	}
	return t, nil
}

// liftedSettings gives s the defaults of its method.
func (s *Settings) liftedSettings() (l lifted.Settings, err error) {
	method := lifted.Method(*s.Method)
	fill(&s.Layers, mlpLayers)
	l = lifted.Defaults(method, *s.Layers)
	if method.Lifts() {
		fill(&s.Penalty, l.Penalty)
		fill(&s.Inner, l.Inner)
		l.Penalty, l.Inner = *s.Penalty, *s.Inner
	}
	if takesFlag(method, "block") {
		fill(&s.Block, l.Block)
		l.Block = *s.Block
	}
	if takesFlag(method, "hidden-cost") {
		if fill(&s.HiddenCost, 0); *s.HiddenCost > 0 {
			l.HiddenCost = func(a *autograd.Value) *autograd.Value { return a.Abs().Scale(*s.HiddenCost) }
		}
	}
	if takesFlag(method, "saddle") {
		if l.Saddle, err = s.saddleMethod(); err != nil {
			return l, err
		}
	}
	return l, l.Validate(*s.Layers)
}

func (t *liftedTask) method(n *Network, batches Batches, optimizer optimizers.Settings) (method, error) {
	chosen := t.chosen
	chosen.Rule, chosen.Clip, chosen.Seed, chosen.Steps = optimizer.Rule, optimizer.Clip, batches.Seed, t.settings.steps(t.known)
	trainer, err := lifted.New(
		lifted.Network{Device: n.Device, Model: n.Model.(models.MLP), Layout: n.Layout, Weights: n.Weights},
		lifted.Batches{Size: batches.Size, Fill: func(step int, inputs []*tensor.Dense) error { return batches.Fill(step, 0, inputs) }},
		chosen,
	)
	return liftedMethod{trainer, chosen.Method.Lifts() || chosen.Method == lifted.TargetPropagation}, err
}

type liftedMethod struct {
	*lifted.Trainer
	hasResidual bool
}

func (m liftedMethod) state() []*autograd.Variable { return m.State() }

func (m liftedMethod) record(step *Step) {
	if m.hasResidual {
		step.Record("residual", m.Residual())
	}
}
