package solve

import (
	"fmt"
	"math"
	"strings"

	"gonum.org/v1/gonum/floats"

	"thalweg/data"
	"thalweg/optimizers/convex"
	"thalweg/train/run"
)

// format is the version of solution.json.
const format = 1

// Summary is what train solve prints with --json.
type Summary struct {
	Format int           `json:"format"`
	Loss   convex.Loss   `json:"loss"`
	L1     float64       `json:"l1"`
	L2     float64       `json:"l2"`
	Method convex.Method `json:"method"`

	Converged  bool        `json:"converged"`
	Stop       convex.Stop `json:"stop"`
	Iterations int         `json:"iterations"`
	// Seconds is the solver's time, without reading the data.
	Seconds   float64   `json:"seconds"`
	Objective run.Float `json:"objective"`
	// Residual and Gap are the certificates: see [convex.Point].
	Residual run.Float `json:"residual"`
	Gap      run.Float `json:"duality_gap"`
	Tol      float64   `json:"tol"`
	Step     float64   `json:"step,omitzero"`
	L        float64   `json:"L,omitzero"`
	Mu       float64   `json:"mu,omitzero"`

	// A classifier has accuracies, and a regression mean squared errors.
	Accuracy    *run.Float `json:"accuracy,omitzero"`
	ValAccuracy *run.Float `json:"val_accuracy,omitzero"`
	MSE         *run.Float `json:"mse,omitzero"`
	ValMSE      *run.Float `json:"val_mse,omitzero"`
	// Classes are those of a negative and of a positive prediction.
	Classes []string `json:"classes,omitzero"`

	Nonzeros  int        `json:"nonzeros"`
	Intercept *run.Float `json:"intercept,omitzero"`
	// Weights is nil after a divergence.
	Weights []float64 `json:"weights"`
}

func summarize(l convex.Linear, r *convex.Result, set *data.Dataset) *Summary {
	s := &Summary{
		Format: format, Loss: l.Loss, L1: l.L1, L2: l.L2, Method: r.Method, Classes: set.Classes,
		Converged: r.Stop == convex.Converged, Stop: r.Stop, Iterations: r.Iteration, Seconds: r.Seconds,
		Objective: run.Float(r.Objective), Residual: run.Float(r.Residual), Gap: run.Float(r.Gap), Tol: r.Tol, Step: r.Step, L: r.L, Mu: r.Mu,
	}
	if r.Stop == convex.Diverged {
		return s
	}
	s.Weights, s.Nonzeros = r.Weights, floats.Count(func(w float64) bool { return w != 0 }, r.Weights)
	if l.Intercept {
		s.Intercept = new(run.Float(r.Intercept))
	}
	if l.Loss == convex.Squared {
		s.MSE, s.ValMSE = score(r, set.Train, squaredError), score(r, set.Val, squaredError)
	} else {
		s.Accuracy, s.ValAccuracy = score(r, set.Train, correct), score(r, set.Val, correct)
	}
	return s
}

func squaredError(z, y float64) float64 { return (z - y) * (z - y) }

func correct(z, y float64) float64 {
	if (z > 0) == (y > 0) {
		return 1
	}
	return 0
}

func score(r *convex.Result, e *data.Examples, measure func(z, y float64) float64) *run.Float {
	if e == nil {
		return nil
	}
	sum, y := 0.0, Targets(e)
	for i, z := range r.Predict(e.Matrix()) {
		sum += measure(z, y[i])
	}
	return new(run.Float(sum / float64(len(y))))
}

// advice says what to do about a method that did not converge.
func (s *Summary) advice() string {
	short := fmt.Sprintf("%s ended with the residual %.3g, above the tolerance %.3g", s.Method, s.Residual, s.Tol)
	switch {
	case s.Stop == convex.Separable:
		return "the classes are separable, so without a penalty the loss has no minimum: it falls forever as the weights grow. " +
			"These weights classify every row correctly; give --l2 for a unique answer"
	case s.Stop == convex.Stalled:
		return short + ", as rounding allows no more progress; give a larger --tol, or --standardize"
	case s.Stop != convex.IterationLimit:
		return ""
	case s.Method == convex.SGD || s.Method == convex.Subgradient:
		return short + "; it converges slowly by nature, so for an exact answer use --method auto"
	}
	return short + "; give more --iters, a larger --tol, or --standardize"
}

// String is the summary for a terminal.
func (s *Summary) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s: %s after %d iterations, in %.3g s", s.Method, s.Stop, s.Iterations, s.Seconds)
	line := func(name, format string, value *run.Float) {
		if value != nil && !math.IsNaN(float64(*value)) {
			fmt.Fprintf(&text, "\n%-14s"+format, name, *value)
		}
	}
	line("objective", "%.15g", &s.Objective)
	line("residual", "%.3g", &s.Residual)
	line("duality gap", "%.3g", &s.Gap)
	line("accuracy", "%.4f", s.Accuracy)
	line("val accuracy", "%.4f", s.ValAccuracy)
	line("mse", "%.6g", s.MSE)
	line("val mse", "%.6g", s.ValMSE)
	line("intercept", "%.6g", s.Intercept)
	if n := len(s.Weights); n > 10 {
		fmt.Fprintf(&text, "\n%-14s%d, of which %d are not 0; --json and --out give them", "weights", n, s.Nonzeros)
	} else if n > 0 {
		fmt.Fprintf(&text, "\n%-14s%.6g", "weights", s.Weights)
	}
	return text.String()
}
