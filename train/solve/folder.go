package solve

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"thalweg/data"
	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/optimizers/convex"
	"thalweg/train/console"
)

const solutionFile = "solution.json"

// checkFolder accepts a folder that is new, empty or holds an earlier solution,
// so that nothing else of the user's is overwritten.
func checkFolder(dir string) error {
	entries, err := os.ReadDir(dir)
	if dir == "" || errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return usage.Errorf("%w: give a folder as --out", err)
	}
	var earlier struct {
		Format int
		Stop   string
	}
	if text, err := os.ReadFile(filepath.Join(dir, solutionFile)); err == nil && json.Unmarshal(text, &earlier) == nil && earlier.Stop != "" {
		if earlier.Format > format {
			return usage.Errorf("%s holds a solution of format %d, but this version writes %d; give another --out", dir, earlier.Format, format)
		}
		return nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			return usage.Errorf("%s holds %s, and no earlier solution: give an --out that is new or empty", dir, entry.Name())
		}
	}
	return nil
}

func (s *Summary) write(dir string, trace []convex.Point, encoding *data.Encoding) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	chart := s.chart(trace)
	for _, file := range []struct {
		name string
		fill func(io.Writer) error
	}{
		{solutionFile, func(w io.Writer) error { return console.WriteJSON(w, s) }},
		{"weights.csv", func(w io.Writer) error { return s.writeWeights(w, encoding) }},
		{"trace.csv", func(w io.Writer) error { return writeTrace(w, trace) }},
		{"convergence.png", chart.PNG},
		{"convergence.pdf", chart.PDF},
	} {
		var content bytes.Buffer
		if err := file.fill(&content); err != nil {
			return fmt.Errorf("%s: %w", file.name, err)
		}
		if err := os.WriteFile(filepath.Join(dir, file.name), content.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// writeWeights leaves out the zeros, which are nearly all of a wide sparse model.
func (s *Summary) writeWeights(w io.Writer, encoding *data.Encoding) error {
	rows := [][]string{{"feature", "weight"}}
	for j, weight := range s.Weights {
		if weight != 0 {
			rows = append(rows, []string{plot.Cell(encoding.FeatureName(j)), fmt.Sprint(weight)})
		}
	}
	if s.Intercept != nil {
		rows = append(rows, []string{"(intercept)", fmt.Sprint(float64(*s.Intercept))})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func writeTrace(w io.Writer, trace []convex.Point) error {
	rows := [][]string{{"iteration", "objective", "residual", "duality_gap", "seconds"}}
	for _, p := range trace {
		gap := strings.TrimPrefix(fmt.Sprint(p.Gap), "NaN")
		rows = append(rows, []string{fmt.Sprint(p.Iteration), fmt.Sprint(p.Objective), fmt.Sprint(p.Residual), gap, fmt.Sprintf("%.6f", p.Seconds)})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (s *Summary) chart(trace []convex.Point) plot.Chart {
	lowest := trace[0].Objective
	for _, p := range trace {
		if p.Objective < lowest {
			lowest = p.Objective
		}
	}
	residual := plot.Series{Name: "residual", Style: plot.DottedLine}
	excess := plot.Series{Name: "objective minus its lowest value", Style: plot.DottedLine, Color: 1}
	for _, p := range trace {
		residual.X, residual.Y = append(residual.X, float64(p.Iteration)), append(residual.Y, p.Residual)
		if p.Objective > lowest {
			excess.X, excess.Y = append(excess.X, float64(p.Iteration)), append(excess.Y, p.Objective-lowest)
		}
	}
	chart := plot.Chart{
		Title: fmt.Sprintf("%s on the %s loss: %s", s.Method, s.Loss, s.Stop),
		X:     plot.Axis{Label: "iteration"}, Y: plot.Axis{Scale: plot.Log}, Series: []plot.Series{residual, excess},
	}
	if s.Tol > convex.Exact {
		chart.Marks = []plot.Mark{{Label: "tolerance", At: s.Tol, Level: true, Color: plot.Gray}}
	}
	return chart
}
