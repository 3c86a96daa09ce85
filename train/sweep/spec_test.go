package sweep_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"thalweg/train/sweep"
)

// full uses every part of a spec, as TOML spells it.
const full = `method = "hyperband"
metric = "val_bpb"
min-budget = 100000
seeds = [0, 1, 2]

[base]
model = "tinystories-1m"
tokens = 8100000
warmup = "5%"

[space]
opt = ["adamw", "momentum"]
lr = { min = 0.0001, max = 0.1, log = true }

[space.adamw]
beta2 = [0.95, 0.999]

[space.momentum]
lr = { min = 0.01, max = 1, points = 3 }
momentum = { min = 0, max = 0.99 }

[[trial]]
name = "clipped"
clip = 1

[slurm]
gpus = "1"
options = ["--exclude=node7"]
time = "2:00:00"
`

func TestSpecIsWrittenAsItIsRead(t *testing.T) {
	loose := strings.NewReplacer("min-budget = 100000", `min_budget = "100k"`, "8100000", `"8.1M"`, `"1"`, "1", "\n", "\r\n").Replace(full)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(full)
	check(t, err)
	for _, text := range []string{full, "\uFEFF" + loose, wide} {
		path := filepath.Join(t.TempDir(), "spec.toml")
		check(t, os.WriteFile(path, []byte(text), 0o666))
		spec, err := sweep.ReadSpec(path)
		if check(t, err); string(spec.TOML()) != full {
			t.Errorf("read\n%s\nand wrote\n%s", text, spec.TOML())
		}
	}
}

func TestWholeValueOfAnyRealFlagIsANumber(t *testing.T) {
	spec, err := sweep.Spec{}.With("average=0", "holdout={min=0.1,max=0.2}")
	if check(t, err); spec.Base["average"] != 0.0 {
		t.Errorf("got %#v", spec.Base["average"])
	}
}

func TestWith(t *testing.T) {
	for _, c := range []struct{ change, gains, loses string }{
		{"steps=300", "steps = 300", "tokens"},
		{"lr=3e-4", "lr = 0.0003", "min = 0.0"},
		{"opt=[adamw, muon]", `opt = ["adamw", "muon"]`, "momentum"},
		{"opt=momentum", "[space.momentum]", "adamw"},
		{"momentum=0.5", "[space.momentum]\nlr", "0.99 }"},
		{"weight_decay={min=0,max=1}", "weight-decay = { min = 0, max = 1 }", "_decay"},
		{"space.adamw.beta2=0.99", "beta2 = [0.99]", "0.999"},
		{"seed=7", "seeds = [7]", "[0, 1"},
		{"slurm.time=00:30:00", `time = "00:30:00"`, "2:00:00"},
		{"data=my stories, v2.txt", `data = "my stories, v2.txt"`, "demo"},
	} {
		text := string(parse(t, full, c.change).TOML())
		if !strings.Contains(text, c.gains) || strings.Contains(text, c.loses) {
			t.Errorf("%s gave\n%s", c.change, text)
		}
	}
	for change, word := range map[string]string{"steps": "key=value", "step=3": `"steps"`, "slurm.partion=a": `"partition"`, "seeds=3": "list"} {
		_, err := parse(t, full).With(change)
		refused(t, err, word)
	}
}

var badSpecs = []struct{ top, below, words string }{
	{`metod = "grid"`, ``, `"metod"; did you mean "method"?`},
	{`lr = 0.1`, ``, `[base] or [space]`},
	{`method = "hyperbnd"`, ``, `"hyperband"?`},
	{`metric = "val_los"`, ``, `"val_loss"?`},
	{`metric = "test_accuracy"`, ``, `val_accuracy`},
	{`seeds = [1, 1]`, ``, `must differ`},
	{`factor = 2`, ``, `no effect`},
	{`trials = 5`, ``, `no effect`},
	{`method = "random"` + "\ntrials = 1e9", ``, `100000`},
	{`method = "halving"`, `steps = [9, 18]`, `[base], and nowhere else`},
	{`method = "halving"` + "\nmin-budget = 28", ``, `full budget, 27`},
	{`method = "bayes"`, `clip = { min = -1, max = 9 }`, `--clip is -1`},
	{``, `weight_dekay = [0]`, `[space]: there is no setting "weight-dekay"; did you mean "weight-decay"?`},
	{``, `clip = { min = 0, mx = 1 }`, `"mx"; did you mean "max"?`},
	{``, `clip = { min = 0, max = 1 }`, `points`},
	{``, `clip = { min = 0, max = 1, log = true }`, `above 0`},
	{``, `clip = { min = 2, max = 1 }`, `min below max`},
	{``, `clip = []`, `empty`},
	{``, `clip = [nan]`, `finite`},
	{``, `batch = [8, 8.5]`, `whole number`},
	{``, `opt = { min = 0, max = 1 }`, `no number`},
	{``, `opt = ["adam", "adamx"]`, `"adamx" is not one of`},
	{``, `opt = ["adam", "sgd"]` + "\nbeta2 = [0.9]", `opt=sgd: --beta2 has no effect`},
	{``, `opt = ["adam"]` + "\n[space.adan]\nbeta2 = [0.9]", `[space.adan] applies to no trial`},
	{``, `seed = [0, 1]`, `seeds = [0, 1, 2]`},
	{``, `vocab = [300, 400]`, `val_bpb`},
	{``, `holdout = [0]`, `test split`},
	{``, `val = ["no such file.csv"]`, `no such file.csv`},
	{``, "[[trial]]\nlr = 1", `leave it out of one`},
	{``, "[slurm]\nacount = \"a\"", `"account"?`},
	{``, `clip = [`, `line 8`},
}

func TestBadSpecIsRefusedBeforeAnyTrial(t *testing.T) {
	for _, c := range badSpecs {
		t.Run(c.words, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "sweep")
			spec, err := sweep.ParseSpec([]byte(c.top + cheap + c.below))
			if err == nil {
				_, err = sweep.Run(t.Context(), spec, sweep.Options{Out: out})
			}
			if refused(t, err, c.words); exists(out) {
				t.Error("the folder was made")
			}
		})
	}
}

func TestEmptySpecTrainsNothing(t *testing.T) {
	refused(t, parse(t, "").Check(), "nothing to search")
}

// FuzzSpec holds that a spec is refused as bad input, or else survives being written and read.
func FuzzSpec(f *testing.F) {
	f.Add(full, "lr=[1,2]")
	f.Add(rungs, "space.adam.beta1={min=0,max=0.9}")
	for _, c := range badSpecs {
		f.Add(c.top+cheap+c.below, "trial=[{name='a'}]")
	}
	f.Fuzz(func(t *testing.T, text, change string) {
		spec, err := sweep.ParseSpec([]byte(text))
		if err != nil {
			refused(t, err)
			return
		}
		if changed, err := spec.With(change); err == nil {
			spec = changed
		}
		if err := spec.Check(); err != nil {
			refused(t, err)
			return
		}
		again, err := sweep.ParseSpec(spec.TOML())
		if check(t, err); !bytes.Equal(again.TOML(), spec.TOML()) {
			t.Errorf("wrote\n%s\nand then\n%s", spec.TOML(), again.TOML())
		}
	})
}

func TestSweepThatCannotFitIsRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("free space is not looked up on Windows")
	}
	spec := parse(t, cheap, "model=mlp", "layers=16", "width=65536", "method=random", "trials=5000", "lr={min=0.1,max=1}")
	_, err := sweep.Run(t.Context(), spec, sweep.Options{Out: filepath.Join(t.TempDir(), "new", "sweep")})
	refused(t, err, "PB of disk")
}
