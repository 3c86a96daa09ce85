package train_test

import (
	"bytes"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"thalweg/internal/usage"
	"thalweg/train"
	"thalweg/train/run"
)

// TestMain gives all tests one empty cache, and no way to download.
func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	os.Setenv("TRAIN_CACHE", cache)
	os.Setenv("TRAIN_MIRROR", "http://127.0.0.1:1")
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, elem ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	check(t, err)
	return content
}

// textFile writes documents of seeded words.
func textFile(t testing.TB, seed uint64, documents int) string {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	words := strings.Fields("the a cat dog bird sees likes follows small brown café river mountain and then sleeps under beside garden window")
	var text strings.Builder
	for range documents {
		for range 10 + random.IntN(10) {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		text.WriteString("\n<|endoftext|>\n")
	}
	path := filepath.Join(t.TempDir(), "text.txt")
	check(t, os.WriteFile(path, []byte(text.String()), 0o666))
	return path
}

// flags reads pairs such as "lr=0.1 steps=20".
func flags(t testing.TB, pairs string) (s train.Settings) {
	t.Helper()
	for _, pair := range strings.Fields(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		check(t, s.Set(name, value))
	}
	return s
}

// tiny is a run of a very small model into a new folder, with more flags on top.
func tiny(t testing.TB, pairs string) train.Settings {
	t.Helper()
	s := flags(t, "layers=1 width=16 heads=2 context=8 vocab=300 batch=3 steps=6 sharpness-every=0 threads=1")
	s.Data, s.Out = new(textFile(t, 1, 60)), new(filepath.Join(t.TempDir(), "run"))
	return s.Override(flags(t, pairs))
}

func mustRun(t testing.TB, s train.Settings) run.Summary {
	t.Helper()
	summary, err := train.Run(t.Context(), s, train.Options{})
	check(t, err)
	return summary
}

// resume returns what the resumed run printed.
func resume(t testing.TB, dir string, changes train.Settings) string {
	t.Helper()
	var log bytes.Buffer
	summary, err := train.Resume(t.Context(), dir, changes, train.Options{Log: &log})
	check(t, err)
	if changes.StopAfter == nil && summary.Status != run.Finished {
		t.Fatalf("the resumed run is %s", summary.Status)
	}
	return log.String()
}

func rows(t testing.TB, dir string) []run.Row {
	t.Helper()
	folder, err := run.Open(dir, slog.Default())
	check(t, err)
	rows, err := folder.Rows()
	check(t, err)
	return rows
}

func sameWeights(t testing.TB, a, b string) {
	t.Helper()
	if !bytes.Equal(read(t, a, run.ModelFile), read(t, b, run.ModelFile)) {
		t.Errorf("the weights of %s and %s differ", a, b)
	}
}

// sameRun compares weights and metrics, bit for bit.
func sameRun(t testing.TB, a, b string) {
	t.Helper()
	sameWeights(t, a, b)
	if x, y := read(t, a, run.MetricsFile), read(t, b, run.MetricsFile); !bytes.Equal(x, y) {
		t.Errorf("the metrics differ:\n%s\n%s", x, y)
	}
}

// refused wants a usage error that holds all the given words.
func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	if !usage.Is(err) {
		t.Fatalf("got %v, want a usage error with %q", err, words)
	}
	contains(t, err.Error(), words...)
}

func contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%.2000s", word, text)
		}
	}
}

var optimizerNames = strings.Fields("sgd momentum nesterov adagrad rmsprop adam amsgrad adamw lars muon")
