package report_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"thalweg/internal/usage"
	"thalweg/train/report"
	"thalweg/train/run"
)

func short(f fake, name string) fake {
	f.name, f.steps = name, 100
	return f
}

// text is a page without its markup, in single spaces.
func text(content []byte) string {
	markup := regexp.MustCompile(`(?s)<style.*?</style>|<script.*?</script>|<[^>]*>`)
	return strings.Join(strings.Fields(markup.ReplaceAllString(string(content), " ")), " ")
}

func TestStoredPageIsThatOfTheCommand(t *testing.T) {
	dir := short(good, "a").store(t, t.TempDir())
	stored, err := os.ReadFile(filepath.Join(dir, report.File))
	must(t, err)
	if !bytes.Equal(stored, pageOf(t, dir, dir+string(filepath.Separator))) {
		t.Error("the pages differ")
	}
}

func TestRunThatIsStillTraining(t *testing.T) {
	w, _ := short(good, "busy").begin(t, t.TempDir())
	must(t, report.Write(w))
	shows(t, text(pageOf(t, w.Dir())), `busy unfinished`, `Steps 100 `)
}

func TestRunsAreNamedBelowTheirCommonFolder(t *testing.T) {
	root := t.TempDir()
	short(good, "seed-0").store(t, filepath.Join(root, "adam"))
	short(slow, "seed-0").store(t, filepath.Join(root, "sgd"))
	short(slow, ".hidden").store(t, root)
	shows(t, text(pageOf(t, root)), `2 runs`, ` adam/seed-0 finished`, ` sgd/seed-0 finished`)
}

func TestBlowUpLeavesTheChart(t *testing.T) {
	root := t.TempDir()
	// The last tick of the loss is of the order of the last sane value: 400 alone, and the survivor's 8 in an overlay.
	shows(t, text(pageOf(t, diverged.store(t, root))), `loss \(log scale\)( \d+)+ [35]00 diverged at`)
	good.store(t, root)
	shows(t, text(pageOf(t, root)), `too-fast loss( \(log scale\))?( \d+)+ 1[05] too-fast diverged`)
}

func TestRefusals(t *testing.T) {
	empty := t.TempDir()
	for _, path := range []string{empty, filepath.Join(empty, "missing")} {
		if _, err := report.Runs(t.Context(), []string{path}, quiet); !errors.Is(err, run.ErrNotRun) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := report.Runs(t.Context(), nil, quiet); !usage.Is(err) {
		t.Errorf("no paths: got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := report.Runs(ctx, []string{short(good, "a").store(t, empty)}, quiet); !errors.Is(err, context.Canceled) {
		t.Errorf("canceled: got %v", err)
	}
	if _, err := (report.Spectrum{Nodes: []float64{1}}).HTML(); err == nil {
		t.Error("a node without a weight is accepted")
	}
}

func ExampleSpectrum_HTML() {
	probe := report.Spectrum{
		Run: "quadratic", Converged: true, Top: []report.Eigenvalue{{Value: 3}}, Bottom: report.Eigenvalue{Value: -10},
		Trace: -6, Nodes: []float64{-10, 1, 3}, Weights: []float64{1, 1, 1},
	}
	content, err := probe.HTML()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bytes.Contains(content, []byte("Spectral density")))
	// Output: true
}

func BenchmarkWrite(b *testing.B) {
	for _, steps := range []int{100, 1000, 100_000} {
		b.Run(fmt.Sprint(steps, "-rows"), func(b *testing.B) {
			f := good
			f.steps = steps
			w, summary := f.begin(b, b.TempDir())
			must(b, w.WriteSummary(summary))
			for b.Loop() {
				must(b, report.Write(w))
			}
		})
	}
}
