package solve_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"thalweg/internal/reference"
	"thalweg/internal/testenv"
	"thalweg/internal/usage"
	"thalweg/train/solve"
)

const line = "x,=cost,y\n1,0,3\n2,1,8\n3,0,7\n4,1,12\n" // y = 2x + 3·cost + 1

func Example() {
	dir, err := os.MkdirTemp("", "solve")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "line.csv")
	if err := os.WriteFile(path, []byte(line), 0o666); err != nil {
		log.Fatal(err)
	}
	s, err := solve.Run(context.Background(), solve.Settings{Data: path, Loss: "squared", Intercept: true}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s: %.3f, %.3f\n", s.Stop, s.Weights, *s.Intercept)
	// Output: converged: [2.000 3.000], 1.000
}

func file(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// The optima are scikit-learn's. The slower methods take too long for a test.
func TestA9a(t *testing.T) {
	path := testenv.Data(t, "a9a")
	for _, method := range []string{"auto", "newton", "saga"} {
		s, err := solve.Run(t.Context(), solve.Settings{Data: path, L2: 1e-4, Method: method}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if excess := float64(s.Objective) - 0.32450692471375703; !s.Converged || math.Abs(excess) > 1e-8 || excess > float64(s.Gap)+1e-14 {
			t.Errorf("%s is %s, %g above the optimum, with the gap %g", method, s.Stop, excess, s.Gap)
		}
		reference.Close(t, "test accuracy", float64(*s.ValAccuracy), 0.8499, 5e-5)
	}
	s, err := solve.Run(t.Context(), solve.Settings{Data: path, Loss: "squared", L1: 1e-3}, nil)
	if err != nil {
		t.Fatal(err)
	}
	reference.Close(t, "LASSO", float64(s.Objective), 0.23080468171003168, 1e-8)
}

func TestOut(t *testing.T) {
	settings := solve.Settings{Data: file(t, "line.csv", line), Loss: "squared", Intercept: true, Out: filepath.Join(t.TempDir(), "out")}
	for range 2 { // an earlier solution is replaced
		if _, err := solve.Run(t.Context(), settings, nil); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]string{
		"solution.json": `"converged"`, "weights.csv": "\n'=cost,", "trace.csv": "seconds\n0,33.25,", "convergence.png": "PNG", "convergence.pdf": "%PDF",
	} {
		if content, err := os.ReadFile(filepath.Join(settings.Out, name)); err != nil || !strings.Contains(string(content), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}

func TestSeparableDataIsExplained(t *testing.T) {
	var log strings.Builder
	s, err := solve.Run(t.Context(), solve.Settings{Data: file(t, "a.svm", "+1 1:1\n-1 1:-2\n+1 1:3 2:1\n")}, &log)
	if err != nil || s.Converged || *s.Accuracy != 1 || !strings.Contains(log.String(), "give --l2") {
		t.Errorf("got %v, %v and %s", s, err, &log)
	}
}

func TestDivergenceStillGivesJSON(t *testing.T) {
	s, err := solve.Run(t.Context(), solve.Settings{Data: file(t, "line.csv", line), Loss: "squared", Method: "gd", Step: new(1e300)}, nil)
	if _, encoding := json.Marshal(s); !errors.Is(err, solve.ErrDiverged) || encoding != nil {
		t.Errorf("got %v and %v", err, encoding)
	}
}

func TestRefusals(t *testing.T) {
	two := file(t, "a.svm", "+1 1:1\n-1 1:-2\n")
	for want, settings := range map[string]solve.Settings{
		"--data":               {},
		`did you mean "saga"?`: {Data: two, Method: "sagaa"},
		"--iters is 0":         {Data: two, Iters: new(0)},
		"new or empty":         {Data: two, Out: filepath.Dir(two)},
		"needs two or more":    {Data: file(t, "a.svm", "+1 1:1\n+1 1:2\n")},
		"3 classes":            {Data: file(t, "a.svm", "1 1:1\n2 1:2\n3 1:3\n")},
		"above the limit":      {Data: file(t, "a.svm", "+1 1:1\n-1 1099511627776:2\n")},
	} {
		if _, err := solve.Run(t.Context(), settings, nil); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
