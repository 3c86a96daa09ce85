package report_test

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"thalweg/train/report"
	"thalweg/train/run"
)

var quiet = slog.New(slog.DiscardHandler)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type settings struct {
	Model string   `toml:"model"`
	Data  string   `toml:"data"`
	Opt   string   `toml:"opt"`
	LR    float64  `toml:"lr"`
	Beta2 *float64 `toml:"beta2"`
	Batch int      `toml:"batch"`
	Steps int      `toml:"steps"`
	Out   string   `toml:"out"`
}

// fake describes a run whose curves are made up, to look like real ones.
type fake struct {
	name, opt, sample string
	lr                float64
	steps             int
	// blowUp, if not 0, is the step at which the loss reaches worst.
	blowUp int
	worst  float64
}

var (
	good     = fake{name: "good", opt: "adamw", lr: 0.003, steps: 1000, sample: "Once upon a time, a small fox found a red kite.\n\nShe ran up the hill to fly it."}
	slow     = fake{name: "slow", opt: "momentum", lr: 0.0004, steps: 1000, sample: "Once upon a time a a the the."}
	diverged = fake{name: "too-fast", opt: "momentum", lr: 0.02, steps: 1000, blowUp: 400, worst: 1e30}
)

func (f fake) loss(step int) float64 { return 1.9 + 6.4/(1+f.lr*10*float64(step)) }

func (f fake) row(step int, random *rand.Rand) []run.Metric {
	t := float64(step)
	rate := f.lr * min((t+1)/50, 0.55+0.45*math.Cos(math.Pi*t/float64(f.steps)))
	growth := 1.0
	if f.blowUp > 0 {
		if growth += 200 * math.Exp((t-float64(f.blowUp))/8); step == f.blowUp {
			growth = f.worst
		}
	}
	row := []run.Metric{
		{Name: "loss", Value: growth * f.loss(step) * (1 + 0.04*random.NormFloat64())}, {Name: "lr", Value: rate},
		{Name: "grad_norm", Value: growth * (0.5 + 30/(t+2)) * math.Exp(0.2*random.NormFloat64())},
	}
	add := func(name string, value float64) { row = append(row, run.Metric{Name: name, Value: value}) }
	if step%100 == 0 && step > 0 && step != f.blowUp {
		add("val_loss", f.loss(step)+0.25)
		add("val_bpb", (f.loss(step)+0.25)/2.8)
	}
	if step%50 == 0 && step > 0 {
		sharpness := 20 + 1.1*t*(1+0.05*random.NormFloat64())
		add("sharpness", sharpness)
		add("batch_curvature", sharpness/3)
		add("noise_scale", 40+t/10)
		if f.opt == "adamw" {
			add("preconditioned_sharpness", min(60*sharpness, 36/rate))
			add("stability_limit", 38/rate)
		} else {
			add("stability_limit", 3.8/rate)
		}
	}
	return row
}

// begin logs all rows into a folder under root.
func (f fake) begin(t testing.TB, root string) (*run.Writer, run.Summary) {
	t.Helper()
	s := settings{Model: "tinystories-1m", Data: "demo", Opt: f.opt, LR: f.lr, Batch: 16, Steps: f.steps, Out: filepath.Join(root, f.name)}
	if f.opt == "adamw" {
		s.Beta2 = new(0.95)
	}
	w, err := run.Start(s.Out, s, quiet)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	must(t, w.Begin())
	summary := run.Summary{
		Status: run.Finished, Steps: f.steps, Parameters: 1135744, ItemsPerSecond: 81234.5, Device: "cpu", Dtype: "bf16",
		Details: map[string]any{"unit": "tokens", "data": "demo (generated)", "sample": f.sample},
	}
	if f.blowUp > 0 {
		summary.Status, summary.Steps = run.Diverged, f.blowUp
	}
	random := rand.New(rand.NewPCG(1, math.Float64bits(f.lr)))
	for step := range summary.Steps + 1 {
		must(t, w.Log(step, f.row(step, random)...))
	}
	return w, summary
}

// store writes the whole run, and returns its folder.
func (f fake) store(t testing.TB, root string) string {
	t.Helper()
	w, summary := f.begin(t, root)
	must(t, w.WriteSummary(summary))
	must(t, report.Write(w))
	return w.Dir()
}

func pageOf(t testing.TB, paths ...string) []byte {
	t.Helper()
	content, err := report.Runs(t.Context(), paths, quiet)
	must(t, err)
	return content
}
