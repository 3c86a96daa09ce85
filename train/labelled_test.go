package train_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/internal/reference"
	"thalweg/internal/safetensors"
	"thalweg/internal/testenv"
	"thalweg/train"
	"thalweg/train/run"
)

// pictures writes folders of noisy 8 x 8 images, dark ones and light ones, to train and to test on.
func pictures(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	for split, count := range map[string]int{"train": 10, "test": 3} {
		for level, class := range []string{"dark", "light"} {
			check(t, os.MkdirAll(filepath.Join(dir, split, class), 0o777))
			for i := range count {
				random := rand.New(rand.NewPCG(uint64(count), uint64(2*i+level)))
				picture := image.NewGray(image.Rect(0, 0, 8, 8))
				for j := range picture.Pix {
					picture.Pix[j] = uint8(100*level + random.IntN(150))
				}
				var encoded bytes.Buffer
				check(t, png.Encode(&encoded, picture))
				check(t, os.WriteFile(filepath.Join(dir, split, class, fmt.Sprint(i, ".png")), encoded.Bytes(), 0o666))
			}
		}
	}
	return dir
}

// table writes train.csv and test.csv, whose column "big" says whether x exceeds y.
func table(t testing.TB) string {
	t.Helper()
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	for i, name := range []string{"train.csv", "test.csv"} {
		text := "x,big,colour,y\n"
		for range 200 / (1 + 3*i) {
			x, y := 1000*random.Float64(), 1000*random.Float64()
			text += fmt.Sprintf("%.1f,%v,%s,%.1f\n", x, x > y, []string{"red", "green"}[random.IntN(2)], y)
		}
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

// short is a run of a few steps on the given data into a new folder, with more flags on top.
func short(t testing.TB, data, pairs string) train.Settings {
	t.Helper()
	s := flags(t, "steps=6 threads=1 sharpness-every=0")
	s.Data, s.Out = &data, new(filepath.Join(t.TempDir(), "run"))
	return s.Override(flags(t, pairs))
}

func storedTensors(t *testing.T, dir string) map[string]*tensor.Dense {
	t.Helper()
	file, err := safetensors.Open(filepath.Join(dir, run.ModelFile))
	check(t, err)
	defer file.Close()
	all := map[string]*tensor.Dense{}
	for _, info := range file.Infos() {
		all[info.Name], err = file.Read(info.Name)
		check(t, err)
	}
	return all
}

func TestEveryModelLearnsItsDemoWithEveryOptimizersDefaults(t *testing.T) {
	for model, share := range map[string]float64{"tanh-net": 0.3, "mlp width=16": 0.8, "logreg": 0.95} {
		for _, opt := range optimizerNames {
			s := short(t, "demo", "steps=100 log-every=100 model="+model+" opt="+opt)
			summary, err := train.Run(t.Context(), s, train.Options{Brief: true})
			check(t, err)
			last, validated := summary.Metrics["val_loss"]
			if !validated {
				last = summary.Metrics["loss"]
			}
			if first := rows(t, *s.Out)[0].Metrics["loss"]; !(last < share*first) {
				t.Errorf("%s with %s: the loss went from %v to %v", model, opt, first, last)
			}
		}
	}
}

func TestTheTanhNetworksDefaultsAreTheCourseLabs(t *testing.T) {
	s := resolved(t, train.Settings{Model: new("tanh-net"), Out: new(t.TempDir())})
	got := fmt.Sprint(*s.Data, " ", *s.Opt, " ", *s.Dtype, " ", *s.Schedule, " ", *s.Warmup, *s.Clip, *s.Batch, *s.Steps, *s.Width)
	if want := "demo sgd f64 constant 0 0 512 500 32"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestFlagsOfOtherModelsAreRefused(t *testing.T) {
	for pairs, words := range map[string]string{
		"model=cifar-cnn layers=2": "--layers has no effect with --model cifar-cnn", "model=logreg width=3": "--width", "model=mlp dropout=0.1": "--dropout",
		"model=tanh-net augment=true": "--augment", "model=mlp augment=true": "table", "model=logreg tokens=1M": "--tokens", "model=cifar-cnn target=y": "--target",
		"model=tinystories-1m standardize=true": "--standardize", "model=tanh-net min-lr=0": "--schedule constant", "model=logreg batch=1M": "does not fit",
		"model=logreg sharpness-every=0 sharpness-batch=2": "--sharpness-every 0", "model=logreg sharpness-every=5 sharpness-batch=1M": "--sharpness-batch",
	} {
		_, err := train.Run(t.Context(), short(t, "demo", pairs), train.Options{})
		refused(t, err, words)
	}
}

func TestAHoldoutKeepsTheTestSplitFromValidating(t *testing.T) {
	data := table(t)
	const pairs = "model=logreg target=big standardize=true steps=200 lr=0.1"
	plain, tuned := short(t, data, pairs), short(t, data, pairs).ForTuning()
	validated, tested := mustRun(t, plain).Metrics, mustRun(t, tuned).Metrics
	if _, ok := validated["test_loss"]; ok || validated["val_accuracy"] < 0.9 || tested["val_loss"] == tested["test_loss"] {
		t.Errorf("got %v, and with a holdout %v", validated, tested)
	}
	for dir, want := range map[string][2]float64{*plain.Out: {validated["val_loss"], validated["val_accuracy"]}, *tuned.Out: {tested["test_loss"], tested["test_accuracy"]}} {
		if got := evaluate(t, dir, filepath.Join(data, "test.csv")); [2]float64{float64(got.Loss), float64(*got.Accuracy)} != want || got.Examples != 50 {
			t.Errorf("the test file evaluates to %+v, and the run says %v", got, want)
		}
	}
	if all := mustRun(t, short(t, filepath.Join(data, "train.csv"), pairs)).Metrics; all["train_accuracy"] < 0.9 || all["val_loss"] != 0 {
		t.Errorf("with nothing held out: %v", all)
	}
	prepared, err := train.Prepare(t.Context(), short(t, data, pairs+" holdout=0.25"), nil)
	if check(t, err); prepared.Examples != 150 {
		t.Errorf("a quarter of 200 rows leaves %d", prepared.Examples)
	}
}

// With a rate of 0 and a full batch every step measures the same, so n steps leave 1 - 0.9^n of it.
func TestBatchNormStatisticsMoveOnceAStep(t *testing.T) {
	data := pictures(t)
	var means [][]float64
	for _, steps := range []int{1, 3} {
		s := short(t, data, fmt.Sprint("model=cifar-cnn opt=sgd lr=0 eval-every=1 dtype=f64 steps=", steps))
		mustRun(t, s)
		means = append(means, reference.Values[float64](t, storedTensors(t, *s.Out)["bn2.running_mean"]))
	}
	for i := range means[0] {
		means[0][i] *= (1 - 0.9*0.9*0.9) / 0.1
	}
	if reference.AllClose(t, "running means", means[1], means[0], 1e-12); slices.Max(means[1]) == 0 {
		t.Error("the statistics did not move")
	}
}

func TestBatchNormIsNotSplitUnasked(t *testing.T) {
	s := resolved(t, short(t, pictures(t), "model=cifar-cnn batch=4"))
	if larger := resolved(t, s.Override(flags(t, "batch=8"))); *s.MicroBatch != 4 || *larger.MicroBatch != 8 {
		t.Errorf("batches of 4 and 8 have micro-batches of %d and %d", *s.MicroBatch, *larger.MicroBatch)
	}
}

func TestInitTakesStatisticsSizesAndEncoding(t *testing.T) {
	images := pictures(t)
	cnn := short(t, images, "model=cifar-cnn batch=10 steps=25")
	trained := mustRun(t, cnn).Metrics
	again := short(t, images, "model=cifar-cnn steps=0 init="+*cnn.Out)
	if got := mustRun(t, again).Metrics["val_loss"]; got != trained["val_loss"] || trained["val_accuracy"] != 1 {
		t.Errorf("from --init the validation loss is %v, after %v", got, trained)
	}
	// In evaluation an image does not depend on the others.
	dark := t.TempDir()
	check(t, os.CopyFS(filepath.Join(dark, "dark"), os.DirFS(filepath.Join(images, "test", "dark"))))
	if got := evaluate(t, *cnn.Out, dark); *got.Accuracy != 1 {
		t.Errorf("the dark images alone give %+v", got)
	}

	data := table(t)
	mlp := short(t, data, "model=mlp layers=1 width=5 target=big standardize=true")
	want := mustRun(t, mlp).Metrics["val_loss"]
	check(t, os.Rename(filepath.Join(data, "test.csv"), filepath.Join(data, "other.csv")))
	if got := mustRun(t, short(t, filepath.Join(data, "other.csv"), "model=mlp steps=0 init="+*mlp.Out)).Metrics["train_loss"]; got != want {
		t.Errorf("on the old validation rows the loss is %v, and was %v", got, want)
	}
	for pairs, words := range map[string]string{"model=mlp width=6": "width=5", "model=logreg": "model=mlp"} {
		_, err := train.Run(t.Context(), short(t, data, pairs+" init="+*mlp.Out), train.Options{})
		refused(t, err, words)
	}
}

func TestLogisticRegressionOnA9a(t *testing.T) {
	s := train.Settings{Model: new("logreg"), Data: new(testenv.Data(t, "a9a")), Out: new(t.TempDir()), Threads: new(1)}
	var log strings.Builder
	summary, err := train.Run(t.Context(), s, train.Options{Log: &log, Brief: true})
	check(t, err)
	if contains(t, log.String(), "a9a.t: validation"); summary.Metrics["val_accuracy"] < 0.845 {
		t.Errorf("the accuracy on a9a.t is %v", summary.Metrics["val_accuracy"])
	}
}
