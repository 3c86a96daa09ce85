package edge

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"testing"

	"thalweg/internal/reference"
	"thalweg/internal/testenv"
	"thalweg/labs/lab"
	"thalweg/train/run"
)

type recordedRun struct {
	Name        string
	Eta, Clip   float64
	Warmup      int
	DivergedAt  *int `json:"diverged_at"`
	Chaotic     bool
	EarlyLosses []float64 `json:"early_losses"`
	LastLoss    float64   `json:"last_loss"`
	End         struct{ Hessian struct{ Top3 []float64 } }
}

func TestTwelveRunsEndAsRecorded(t *testing.T) {
	testenv.Isolate(t)
	runs := reference.JSON[struct{ Runs []recordedRun }](t, "tanh_lab").Runs
	if len(runs) != len(rates)*len(remedies) {
		t.Fatalf("%d runs are recorded", len(runs))
	}
	for i, want := range runs {
		t.Run(want.Name, func(t *testing.T) {
			trial := trial{rates[i/len(remedies)], remedies[i%len(remedies)]}
			if trial.id() != want.Name || trial.rate != want.Eta || trial.clip != want.Clip || trial.warmup != want.Warmup {
				t.Fatalf("the lab runs %+v", trial)
			}
			h, err := trial.train(t.Context(), t.TempDir(), steps)
			if err != nil {
				t.Fatal(err)
			}
			_, losses := h.curve("loss")
			early := 1e-10
			if want.Clip > 0 { // The record clips without the 1e-6 that PyTorch adds to the norm.
				early = 1e-4
			}
			reference.AllCloseRelative(t, "early losses", losses[:min(len(losses), len(want.EarlyLosses))], want.EarlyLosses, early)
			if want.DivergedAt != nil {
				// A chaotic run's instability grows out of rounding.
				if h.Status != run.Diverged || want.Chaotic && h.Steps <= 50 || !want.Chaotic && h.Steps != *want.DivergedAt {
					t.Errorf("%s at step %d, want diverged at %d", h.Status, h.Steps, *want.DivergedAt)
				}
				return
			}
			if h.Status != run.Finished {
				t.Fatalf("%s at step %d", h.Status, h.Steps)
			}
			if want.Name == "eta2.0_clip" {
				// This run alone amplifies that 1e-6, to 5e-5. PyTorch 2.10 ends it here, with clip_grad_norm_.
				want.LastLoss = 0.004553649843495844
			}
			reference.Close(t, "sharpness", h.Metrics["sharpness"], want.End.Hessian.Top3[0], 1e-4)
			reference.AllCloseRelative(t, "last loss", losses[steps-1:steps], []float64{want.LastLoss}, 1e-6)
		})
	}
}

func TestStopsWhenCanceled(t *testing.T) {
	testenv.Isolate(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := lab.Run(ctx, "edge", "", &Lab{}, lab.Options{Out: t.TempDir()}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func Example() {
	out, err := os.MkdirTemp("", "edge")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(out)

	outcome, err := lab.Run(context.Background(), "edge", "", &Lab{}, lab.Options{Quick: true, Out: out}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome)
}
