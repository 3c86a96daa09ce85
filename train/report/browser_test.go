package report_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"thalweg/internal/page/pagetest"
	"thalweg/train/report"
)

func shows(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(text) {
			t.Errorf("no %q in:\n%s", pattern, text)
		}
	}
}

func titles(tab *pagetest.Tab) []string {
	return pagetest.Evaluate[[]string](tab, `[...document.querySelectorAll(".chart h3")].map((h) => h.innerText)`)
}

func TestInABrowser(t *testing.T) {
	browser, root := pagetest.Start(t), t.TempDir()
	stored := func(f fake) []byte {
		content, err := os.ReadFile(filepath.Join(f.store(t, root), report.File))
		must(t, err)
		return content
	}
	goodPage, divergedPage := stored(good), stored(diverged)
	slow.store(t, root)

	t.Run("good", func(t *testing.T) {
		tab := browser.Open(t, "good", goodPage)
		shows(t, tab.Text(), `good finished`, `1,135,744`, `Tokens a second\s+81,235`, `a red kite\.\n\nShe ran`, `beta2\s+0\.95`)
		want := []string{"Loss", "Bits per byte", "Preconditioned sharpness", "Sharpness", "Gradient norm", "Learning rate", "noise_scale"}
		if got := titles(tab); !slices.Equal(got, want) || strings.Contains(tab.Text(), "diverged") {
			t.Errorf("the charts are %q, in:\n%s", got, tab.Text())
		}
		shows(t, tab.Hover("Preconditioned sharpness", 0.49, 0.5), `^step 500 ● preconditioned sharpness 21818 ● stability limit 23030$`)
		// Between two probes, in the warmup, the limit is 38 / (0.003 * 26/50).
		shows(t, tab.Hover("Preconditioned sharpness", 25.0/1020, 0.35), `^step 25 ● stability limit 24359$`)
		shows(t, tab.Hover("Sharpness", 0.49, 0.5), `^step 500 ● sharpness [\d.]+ ● along the batch gradient [\d.]+$`)
		shows(t, tab.Hover("Loss", 500.0/1020, 0.1), `^step 50[01] ● training [\d.]+ ● validation (at 500 )?2\.55$`)
	})

	t.Run("diverged", func(t *testing.T) {
		tab := browser.Open(t, "diverged", divergedPage)
		shows(t, tab.Text(), `too-fast diverged`, `Diverged at step 400\.`, `Validation loss at step 300\s+2\.255`)
		if marks := strings.Count(tab.Text(), "diverged at step 400"); marks != len(titles(tab)) {
			t.Errorf("%d of the charts %q are marked", marks, titles(tab))
		}
		shows(t, tab.Hover("Loss", 0.99, 0.5), `^step 400 ● training [\d.]+e30$`)
		shows(t, tab.Hover("Sharpness", 0.49, 0.5), `^step 200 ● sharpness .* ● stability limit 207\.86$`)
	})

	t.Run("overlay", func(t *testing.T) {
		tab := browser.Open(t, "overlay", pageOf(t, root))
		shows(t, tab.Text(), `3 runs`, `They differ in beta2, lr, opt\.`, `too-fast diverged at step 400`,
			`good\s+finished\s+0\.95\s+0\.003\s+adamw`, `slow\s+finished\s+–\s+0\.0004\s+momentum`, `Settings in common\s+batch\s+16`)
		shows(t, tab.Hover("Validation loss", 0.49, 0.5), `^step 500 ● good 2\.55 ● slow 4\.2833$`)
		shows(t, tab.Hover("Sharpness", 200.0/1020, 0.1), `^step 200 ● good \S+ ● slow \S+ ● slow limit \S+ ● too-fast \S+ ● too-fast limit \S+$`)
	})

	t.Run("markup stays text", func(t *testing.T) {
		if runtime.GOOS == "windows" {
			t.Skip("a file name cannot hold < there")
		}
		odd, root := diverged, t.TempDir()
		odd.name, odd.opt, odd.worst = `<script>document.title="ran"`+strings.Repeat("x", 80), `"><b id=made>`, math.NaN()
		odd.sample = `</blockquote></script><script>document.title="ran"</script><img id=made src=x> “ünï” <!--`
		dir := odd.store(t, root)
		good.store(t, root)
		for name, path := range map[string]string{"odd": dir, "odd-overlay": root} {
			tab := browser.Open(t, name, pageOf(t, path))
			shows(t, tab.Text(), regexp.QuoteMeta(odd.name), regexp.QuoteMeta(odd.opt), regexp.QuoteMeta(odd.sample), `1 not finite`)
			if path == root {
				shows(t, tab.Hover("Learning rate", 0.2, 0.5), regexp.QuoteMeta(odd.name))
			}
			if pagetest.Evaluate[bool](tab, `document.title === "ran" || document.getElementById("made") !== null`) {
				t.Errorf("%s: text became markup", name)
			}
		}
	})

	t.Run("probe", func(t *testing.T) {
		content, err := spectrum().HTML()
		must(t, err)
		tab := browser.Open(t, "probe", content)
		shows(t, tab.Text(), `good converged`, `312\.4 ± 8\.3`, `density \(log scale\)`, `1\s+41\.5\s+1e-7`, `bottom\s+-6\.25\s+0\.002`, `stability limit`)
		shows(t, tab.Hover("Spectral density", 0.16, 0.5), fmt.Sprintf(`^eigenvalue %s ● density %[1]s$`, `-?[\d.e-]+`))
	})
}

func spectrum() report.Spectrum {
	s := report.Spectrum{
		Run: "good", Step: 1000, Trace: 312.4, TraceError: 8.26, Converged: true, Products: 240, Limit: new(50.0),
		Top:    []report.Eigenvalue{{Value: 41.5, Residual: 1e-7}, {Value: 28.1, Residual: 3e-6}, {Value: 17.9, Residual: 4e-4}},
		Bottom: report.Eigenvalue{Value: -6.25, Residual: 0.002},
		Nodes:  []float64{41.5, 28.1, 17.9, -6.25}, Weights: []float64{1e-6, 1e-6, 1e-6, 1e-6},
	}
	for x := -4.0; x < 12; x += 0.4 {
		s.Nodes, s.Weights = append(s.Nodes, x), append(s.Weights, math.Exp(-4*math.Sqrt(math.Abs(x))))
	}
	return s
}
