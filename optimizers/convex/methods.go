package convex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"thalweg/internal/usage"
)

// Method names an algorithm.
type Method string

// The methods. Those from SAGA to SDCA need a [Linear].
const (
	Auto        Method = "auto"
	GD          Method = "gd"
	HeavyBall   Method = "heavy-ball"
	Nesterov    Method = "nesterov"
	ISTA        Method = "ista"
	FISTA       Method = "fista"
	Subgradient Method = "subgradient"
	Newton      Method = "newton"
	NewtonCG    Method = "newton-cg"
	BFGS        Method = "bfgs"
	LBFGS       Method = "lbfgs"
	SGD         Method = "sgd"
	SAGA        Method = "saga"
	SVRG        Method = "svrg"
	NewtonLBFGS Method = "newton-lbfgs"
	CD          Method = "cd"
	SDCA        Method = "sdca"
)

// maxDense is the most unknowns for which a square matrix is kept: 200 MB.
const maxDense = 5000

// A need is something that a method asks of the problem. It returns what stands in the way, or "".
type need func(r *run) string

func unless(fine bool, obstacle string) string {
	if fine {
		return ""
	}
	return obstacle
}

func smooth(r *run) string {
	return unless(!r.Kinked, "a loss with a kink, such as the hinge")
}

func unpenalized(r *run) string {
	return unless(r.Penalty == nil, "an L1 penalty or a constraint")
}

func hessian(r *run) string {
	return unless(r.HessianProduct != nil, "a problem without a HessianProduct")
}

func terms(r *run) string {
	return unless(r.model != nil || r.Terms > 0 && r.AddTerm != nil && r.Step > 0, "a problem without Terms, AddTerm and a Step")
}

func knownStep(r *run) string {
	return unless(r.model != nil || r.L > 0 || r.Step > 0, "a problem without L or a Step")
}

func linear(r *run) string { return unless(r.model != nil, "anything but a linear model") }

func narrow(r *run) string {
	return unless(len(r.Start) <= maxDense, fmt.Sprintf("%d unknowns (its limit is %d)", len(r.Start), maxDense))
}

func strong(r *run) string {
	return unless(r.model.l2 > 0 || r.Kinked, "a smooth loss without --l2")
}

type method struct {
	name  Method
	run   func(*run)
	iters int
	flags string // the options that it reads, besides those of all methods
	needs []need
}

var methods = []method{
	{GD, (*run).descent, 200_000, "step backtrack", []need{smooth, unpenalized}},
	{HeavyBall, (*run).heavyBall, 100_000, "step momentum no-restart", []need{smooth, unpenalized, knownStep}},
	{Nesterov, (*run).nesterov, 100_000, "step backtrack momentum no-restart", []need{smooth, unpenalized}},
	{ISTA, (*run).descent, 200_000, "step backtrack", []need{smooth}},
	{FISTA, (*run).accelerated, 100_000, "step backtrack momentum no-restart", []need{smooth}},
	{Subgradient, (*run).subgradient, 10_000, "step", nil},
	{SGD, (*run).sgd, 100, "step batch decay average replace", []need{terms}},
	{SAGA, (*run).saga, 10_000, "step batch", []need{linear, smooth}},
	{SVRG, (*run).svrg, 10_000, "step batch", []need{linear, smooth}},
	{Newton, (*run).newton, 200, "", []need{smooth, unpenalized, hessian, narrow}},
	{NewtonCG, (*run).newtonCG, 1000, "", []need{smooth, unpenalized, hessian}},
	{BFGS, (*run).bfgs, 10_000, "", []need{smooth, unpenalized, narrow}},
	{LBFGS, (*run).lbfgs, 20_000, "", []need{smooth, unpenalized}},
	{NewtonLBFGS, (*run).newtonLBFGS, 20_000, "", []need{linear, smooth, unpenalized}},
	{CD, (*run).coordinates, 1000, "", []need{linear, smooth}},
	{SDCA, (*run).sdca, 10_000, "", []need{linear, strong}},
}

// Methods lists the names that [Options.Method] takes.
func Methods() []string {
	return append([]string{string(Auto)}, methodNames(func(method) bool { return true })...)
}

func methodNames(keep func(method) bool) (names []string) {
	for _, m := range methods {
		if keep(m) {
			names = append(names, string(m.name))
		}
	}
	return names
}

func (m method) obstacle(r *run) string {
	for _, need := range m.needs {
		if obstacle := need(r); obstacle != "" {
			return obstacle
		}
	}
	return ""
}

func (m method) reads(flag string) bool { return slices.Contains(strings.Fields(m.flags), flag) }

// solve finds the method, refuses one that does not fit, and runs it.
func (r *run) solve() error {
	if err := r.validate(); err != nil {
		return err
	}
	if r.Method == "" || r.Method == Auto {
		r.Method = r.choose()
	}
	i := slices.IndexFunc(methods, func(m method) bool { return m.name == r.Method })
	if i < 0 {
		return usage.Errorf("there is no method %q; choose from %s", r.Method, strings.Join(Methods(), ", "))
	}
	m := methods[i]
	if obstacle := m.obstacle(r); obstacle != "" {
		able := methodNames(func(m method) bool { return m.obstacle(r) == "" })
		return usage.Errorf("%s cannot handle %s; use auto, %s", m.name, obstacle, strings.Join(able, ", "))
	}
	for _, flag := range r.flags() {
		if !m.reads(flag) {
			return usage.Errorf("%s has no use for --%s, which is for %s", m.name, flag,
				strings.Join(methodNames(func(m method) bool { return m.reads(flag) }), ", "))
		}
	}
	r.Iters = cmp.Or(r.Iters, m.iters)
	m.run(r)
	if trace := r.result.Trace; trace[len(trace)-1].Iteration != r.result.Iteration {
		r.result.Trace = append(trace, r.result.Point)
	}
	return nil
}

// flags names the options that are set, among those that only some methods read.
func (o Options) flags() (set []string) {
	for name, given := range map[string]bool{
		"step": o.Step != 0, "backtrack": o.Backtrack, "momentum": o.Momentum != nil, "no-restart": o.NoRestart,
		"batch": o.Batch != 0, "decay": o.Decay, "average": o.Average, "replace": o.Replace,
	} {
		if given {
			set = append(set, name)
		}
	}
	slices.Sort(set)
	return set
}

// choose is the rule behind [Auto].
func (r *run) choose() Method {
	switch m := r.model; {
	case m == nil && r.Kinked:
		return Subgradient
	case m == nil && r.Penalty != nil:
		return FISTA
	case m == nil:
		return LBFGS
	case r.Kinked:
		return SDCA
	case m.l1 > 0:
		return CD
	case m.suitsDual():
		return SDCA
	}
	return NewtonLBFGS
}
