package solve

import (
	"cmp"
	"slices"
	"strings"

	"thalweg/internal/usage"
	"thalweg/optimizers/convex"
	"thalweg/train/console"
)

// Settings are the flags of train solve. Their tags let kong read them.
type Settings struct {
	Data        string `group:"Data" placeholder:"NAME|PATH" help:"A LIBSVM or CSV file, a folder of them, or a named table."`
	Val         string `group:"Data" placeholder:"PATH" help:"Rows on which to report the accuracy, or the squared error."`
	Target      string `group:"Data" placeholder:"COLUMN" help:"The CSV column to predict; the last by default."`
	Standardize bool   `group:"Data" help:"Scale the numeric columns. The weights are those of the scaled columns."`
	Offline     bool   `group:"Data" help:"Never download."`

	Loss      string  `group:"Objective" placeholder:"NAME" help:"logistic (the default), squared or hinge."`
	L2        float64 `group:"Objective" name:"l2" placeholder:"A" help:"Add A/2 |w|^2 to the mean loss."`
	L1        float64 `group:"Objective" name:"l1" placeholder:"B" help:"Add B |w|_1."`
	Intercept bool    `group:"Objective" help:"Fit an intercept too, without a penalty."`

	Method    string   `group:"Method" placeholder:"NAME" help:"auto (the default), gd, heavy-ball, nesterov, ista, fista, subgradient, sgd, saga, svrg, newton, newton-cg, bfgs, lbfgs, newton-lbfgs, cd or sdca."`
	Tol       *float64 `group:"Method" placeholder:"T" help:"Stop at this norm of the gradient or proximal step, or for the hinge this duality gap; about 1e-6 by default."`
	Iters     *int     `group:"Method" placeholder:"N" help:"The most iterations. One of a stochastic method is a pass over the data."`
	Step      *float64 `group:"Method" placeholder:"SIZE" help:"A constant step, in place of the one estimated from the data."`
	Backtrack bool     `group:"Method" help:"Search each step size by halving."`
	Momentum  *float64 `group:"Method" placeholder:"BETA" help:"A constant momentum."`
	NoRestart bool     `group:"Method" help:"Keep the momentum when the objective rises."`
	Batch     *int     `group:"Method" placeholder:"ROWS" help:"Rows in a stochastic step; 1 by default."`
	Decay     bool     `group:"Method" help:"Divide SGD's step by the root of the pass's number; implied without --step."`
	Average   bool     `group:"Method" help:"Average SGD's iterates over the second half; implied without --step."`
	Replace   bool     `group:"Method" help:"Let SGD draw rows independently, and not by shuffling."`

	Seed    uint64 `group:"Running" placeholder:"N" help:"Chooses the order of the rows."`
	Threads *int   `group:"Running" placeholder:"N" help:"All cores by default. The result does not depend on it."`
	Out     string `group:"Running" placeholder:"DIR" help:"Keep the weights, the trace and a convergence plot here."`
}

func (s Settings) loss() convex.Loss { return cmp.Or(convex.Loss(s.Loss), convex.Logistic) }

// options refuses what can be refused before the data is read.
func (s Settings) options() (convex.Options, error) {
	o := convex.Options{
		Method: cmp.Or(convex.Method(s.Method), convex.Auto), Backtrack: s.Backtrack, Momentum: s.Momentum,
		NoRestart: s.NoRestart, Decay: s.Decay, Average: s.Average, Replace: s.Replace, Seed: s.Seed,
	}
	if s.Tol != nil {
		o.Tol = cmp.Or(*s.Tol, convex.Exact)
	}
	if s.Data == "" {
		return o, usage.Errorf("give the table to fit with --data: a LIBSVM or CSV file, or a name from train data list")
	}
	err := cmp.Or(
		oneOf("--loss", string(s.loss()), []string{string(convex.Logistic), string(convex.Squared), string(convex.Hinge)}),
		oneOf("--method", string(o.Method), convex.Methods()),
		positive("--iters", s.Iters, &o.Iters), positive("--step", s.Step, &o.Step),
		positive("--batch", s.Batch, &o.Batch), positive("--threads", s.Threads, &o.Threads),
	)
	return o, err
}

func oneOf(flag, given string, names []string) error {
	if slices.Contains(names, given) {
		return nil
	}
	return usage.Errorf("%s %q is not one of %s%s", flag, given, strings.Join(names, ", "), console.Suggestion(given, names))
}

func positive[T int | float64](flag string, given, option *T) error {
	if given == nil {
		return nil
	}
	if *option = *given; *given <= 0 {
		return usage.Errorf("%s is %v: give a number above 0, or leave it out", flag, *given)
	}
	return nil
}
