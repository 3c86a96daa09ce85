package train_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"thalweg/internal/reference"
	"thalweg/train"
	"thalweg/train/run"
)

func TestCountsAreReadExactly(t *testing.T) {
	for text, want := range map[string]int{"300": 300, "010": 10, "20M": 20e6, "2.5k": 2500, "1e6": 1e6, "1_000": 1000, "8.2B": 8.2e9} {
		if got := *flags(t, "tokens="+text).Tokens; got != want {
			t.Errorf("%s is %d, want %d", text, got, want)
		}
	}
	for _, text := range []string{"", "1.5", "ten", "1e99", "1e999999999", "20MB", "1/1", "0x10"} {
		refused(t, new(train.Settings).Set("tokens", text), "--tokens")
	}
	refused(t, new(train.Settings).Set("warmup", "120%"), "--warmup")
	refused(t, new(train.Settings).Set("weight-decy", "0"), `did you mean "weight-decay"`)
}

func TestEveryFlagCanBeSetByName(t *testing.T) {
	var s train.Settings
	for _, flag := range train.Flags() {
		check(t, s.Set(flag.Name, "1"))
		if flag.Help == "" || flag.Group == "" {
			t.Errorf("--%s lacks help or a group", flag.Name)
		}
		contains(t, string(read(t, "..", "docs", "training.md")), "`--"+flag.Name)
	}
	for field, value := range reflect.ValueOf(s).Fields() {
		if value.IsNil() && field.Name != "WarmupShare" {
			t.Errorf("no flag sets %s", field.Name)
		}
	}
}

func TestBadSettingsAreRefusedBeforeAnythingIsWritten(t *testing.T) {
	for pairs, words := range map[string]string{
		"lr=-1": "--lr", "lr=NaN": "--lr", "lr=Inf": "--lr", "clip=-1": "--clip", "clip=NaN": "--clip",
		"beta1=-0.1": "--beta1", "beta1=NaN": "--beta1", "beta2=1": "--beta2", "opt=momentum momentum=NaN": "--momentum",
		"weight-decay=-1": "--weight-decay", "eps=-1": "--eps", "dropout=1": "--dropout", "min-lr=1": "minimum",
		"batch=0": "--batch", "micro-batch=0": "--micro-batch", "steps=-1": "--steps", "threads=0": "--threads",
		"batch=1M micro-batch=1M": "the limit is", "layers=1000": "--layers", "layers=16 width=65536": "memory",
		"heads=3": "heads", "vocab=100": "--vocab", "data=": "--data is empty", "context=100000": "needs 100001",
		"opt=sgd momentum=0.9": "--momentum has no effect with --opt sgd", "opt=adagrad beta2=0.9": "--beta2", "opt=rmsprop beta1=0.9": "--beta1",
		"schedule=constant min-lr=0": "--min-lr", "base-batch=8": "--base-batch", "steps=1 tokens=1": "only one",
		"opt=moun": `did you mean "muon"`, "model=tinystories-10": `did you mean "tinystories-10m"`, "schedule=cosin": `"cosine"`,
		"data=tinystoris": `did you mean "tinystories"`, "opt=custom": "Go program", "sharpness-method=lanzcos": `"lanczos"`,
		"device=cuda:1": "CUDA", "device=gpu": "cuda", "dtype=f16": "f16", "dtype=fp32": `"f32"`, "init=nowhere": "--init",
	} {
		t.Run(pairs, func(t *testing.T) {
			s := tiny(t, pairs)
			_, err := train.Run(t.Context(), s, train.Options{})
			refused(t, err, words)
			if _, err := os.Stat(*s.Out); !errors.Is(err, os.ErrNotExist) {
				t.Error("the run folder was made")
			}
		})
	}
}

// resolved starts a run without training it.
func resolved(t *testing.T, s train.Settings) train.Settings {
	t.Helper()
	session, err := train.Start(t.Context(), s, train.Options{})
	check(t, err)
	check(t, session.Close())
	return session.Settings
}

func TestEveryPairOfModelAndOptimizerHasDefaults(t *testing.T) {
	for _, model := range []string{"tinystories-10m", "tinystories-1m"} {
		for _, opt := range optimizerNames {
			if s := resolved(t, tiny(t, "model="+model+" opt="+opt)); !(*s.LR > 0) || *s.Clip != 1 {
				t.Errorf("%s with %s: lr %v, clip %v", model, opt, *s.LR, *s.Clip)
			}
		}
	}
}

func TestAnExplicitZeroMeansZero(t *testing.T) {
	s := tiny(t, "beta1=0 weight-decay=0 clip=0 warmup=0 min-lr=0 eval-every=0 steps=20")
	var log bytes.Buffer
	summary, err := train.Run(t.Context(), s, train.Options{Log: &log})
	check(t, err)
	contains(t, log.String(), "beta1=0 ", "weight-decay=0 ", "clip=0\n", "warmup=0 ", "min-lr=0 ")
	if _, validated := summary.Metrics["val_loss"]; validated || summary.Metrics["lr"] != 0 {
		t.Errorf("final metrics: %v", summary.Metrics)
	}

	// Without beta1, Adam's moving average is the gradient, and beta2 = 0 then leaves its sign: RMSProp's step.
	adam, rmsprop := tiny(t, "opt=adam beta1=0 beta2=0 lr=0.01 dtype=f64"), tiny(t, "opt=rmsprop beta2=0 lr=0.01 dtype=f64")
	reference.Close(t, "loss", mustRun(t, adam).Metrics["loss"], mustRun(t, rmsprop).Metrics["loss"], 1e-9)
}

func TestBudgets(t *testing.T) {
	if s := resolved(t, tiny(t, "tokens=1k warmup=50%")); *s.Steps != 42 || *s.Warmup != 21 || s.Tokens != nil {
		t.Errorf("1,000 tokens at 24 a step gave %d steps with a warmup of %d", *s.Steps, *s.Warmup)
	}

	s := tiny(t, "epochs=2 batch=1 eval-every=0")
	prepared, err := train.Prepare(t.Context(), s, nil)
	check(t, err)
	windows := int(prepared.TrainTokens-1) / 8
	if got := mustRun(t, s).Steps; got != 2*windows {
		t.Errorf("two epochs of %d windows took %d steps", windows, got)
	}
	s.Epochs, s.Out = nil, new(t.TempDir())
	if got := *resolved(t, s).Steps; got != 4*windows {
		t.Errorf("the default budget for %d windows is %d steps", windows, got)
	}
}

func TestTheRateFollowsTheScheduleAndTheBatch(t *testing.T) {
	s := tiny(t, "lr=0.01 scale-lr=sqrt batch=8 base-batch=2 schedule=linear warmup=2 min-lr=0.004")
	mustRun(t, s)
	var rates []float64
	for _, row := range rows(t, *s.Out) {
		rates = append(rates, row.Metrics["lr"])
	}
	reference.AllClose(t, "rates", rates, []float64{0.01, 0.02, 0.02, 0.016, 0.012, 0.008, 0.004}, 1e-15)
}

func TestAConfigRepeatsItsRun(t *testing.T) {
	for _, pairs := range []string{"tokens=150 opt=muon dropout=0.1 seed=7 scale-lr=linear", "epochs=0.1 schedule=constant opt=sgd"} {
		first := tiny(t, pairs)
		mustRun(t, first)
		second, err := train.ReadSettings(filepath.Join(*first.Out, run.ConfigFile))
		check(t, err)
		second.Out = new(t.TempDir())
		mustRun(t, second)
		sameRun(t, *first.Out, *second.Out)
	}
}

func TestFlagsWinOverAConfig(t *testing.T) {
	got := flags(t, "model=a width=8 opt=adamw beta1=0.8 weight-decay=0.2 steps=10 warmup=3 min-lr=1e-5").Override(flags(t, "model=b opt=sgd tokens=1M warmup=5% schedule=constant"))
	if want := flags(t, "model=b opt=sgd weight-decay=0.2 tokens=1M warmup=5% schedule=constant"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestReadSettings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "my.toml")
	load := func(lines ...string) (train.Settings, error) {
		check(t, os.WriteFile(path, []byte("\uFEFF"+strings.Join(lines, "\r\n")), 0o666))
		return train.ReadSettings(path)
	}
	got, err := load(`tokens = "20M"`, `warmup = "5%"`, "weight_decay = 0", "lr = 3e-4", "batch = 1e3", "offline = true")
	check(t, err)
	if want := flags(t, "tokens=20000000 warmup=5% weight-decay=0 lr=0.0003 batch=1000 offline=true"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	_, err = load("stesp = 3")
	refused(t, err, "my.toml", `did you mean "steps"`)
	_, err = load("lr = 1", "steps = ")
	refused(t, err, "my.toml:2")
	_, err = load("lr = [1, 2]")
	refused(t, err, `"lr" needs one value`)
}
