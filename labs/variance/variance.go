// Package variance compares SGD with SAGA and SVRG, by their gaps and by the
// exact variance of their gradient estimators.
package variance

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"

	"gonum.org/v1/gonum/stat"

	"thalweg/internal/plot"
	"thalweg/labs/internal/convexlab"
	"thalweg/labs/lab"
	"thalweg/optimizers/convex"
	"thalweg/train/run"
	"thalweg/train/solve"
)

// Lab holds the flags.
type Lab struct {
	convexlab.NoFlags
	Data string `placeholder:"NAME|PATH" help:"The real table, with two classes; a9a by default, and none with --quick."`
}

// Perform implements [lab.Lab].
func (v *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	r, random := &convexlab.Runner{Context: ctx}, rand.New(rand.NewPCG(0, 0))
	generated := convexlab.Noisy(random, convex.Logistic, 1000, convexlab.Normal(random, 20, 0.3), 1, 1)
	generated.L2 = 0.01
	compare(r, n, "generated", "generated data", generated)
	if n.Quick && v.Data == "" {
		return r.Err
	}
	set, err := solve.Open(ctx, solve.Settings{Data: cmp.Or(v.Data, "a9a")}, nil)
	if err != nil {
		return err
	}
	defer set.Close()
	compare(r, n, "real", filepath.Base(set.Name), convex.Linear{X: set.Train.Matrix(), Y: solve.Targets(set.Train), Loss: convex.Logistic, L2: 1e-4})
	return r.Err
}

func compare(r *convexlab.Runner, n *lab.Notebook, key, name string, l convex.Linear) {
	const passes = 60
	n.Section("Logistic regression on "+name, fmt.Sprintf("%d rows, l2 = %g. All three take the same step, a third of 1/L for the worst row.", l.X.Rows, l.L2))
	optimum := r.Fit(l, convex.Options{Tol: 1e-11}).Objective
	gaps := plot.Chart{Title: "The gap on " + name, X: plot.Axis{Label: "pass"}, Y: convexlab.Log("objective - optimum")}
	variances := plot.Chart{Title: "The estimator's variance", X: gaps.X, Y: convexlab.Log("variance")}
	step, results := 0.0, map[convex.Method]any{}
	for i, method := range []convex.Method{convex.SAGA, convex.SVRG, convex.SGD} {
		variance := plot.Series{Name: string(method), Color: plot.Color(i)}
		result := r.Fit(l, convex.Options{Method: method, Step: step, Replace: method == convex.SGD, Iters: passes, Tol: 1e-10, Observe: func(at convex.Iterate) {
			variance.X, variance.Y = append(variance.X, float64(at.Iteration)), append(variance.Y, at.Variance)
		}})
		if r.Err != nil {
			return
		}
		gap := convexlab.Gaps(variance.Name, variance.Color, result, optimum)
		step, gaps.Series, variances.Series = result.Step, append(gaps.Series, gap), append(variances.Series, variance)
		left, final := variance.Y[len(variance.Y)-1]/variance.Y[0], gap.Y[len(gap.Y)-1]
		claim := func(text string, expected lab.Expectation, measured float64) {
			n.Claim(fmt.Sprintf("On %s, %s %s", name, method, text), expected, measured)
		}
		if method == convex.SGD {
			claim("keeps this share of its first variance", lab.Above(0.1), left)
			claim("stays on a plateau, at this gap", lab.Above(1e-4), final)
			results[method] = map[string]float64{"gap": final}
			continue
		}
		logs := convexlab.Logs(gap.Y)
		_, slope := stat.LinearRegression(gap.X, logs, nil, false)
		claim("keeps this share of its first variance", lab.Below(1e-6), left)
		claim("ends at this gap", lab.Below(1e-8), final)
		claim("converges linearly: the correlation of the gap's logarithm with the pass", lab.Below(-0.95), stat.Correlation(gap.X, logs, nil))
		results[method] = map[string]any{"gap": final, "factor_per_pass": math.Exp(slope), "passes_to_1e-8": run.Float(convexlab.FirstBelow(gap, 1e-8))}
	}
	n.Result(key, results)
	n.Plot(key+"-gaps", gaps)
	n.Plot(key+"-variance", variances)
}
