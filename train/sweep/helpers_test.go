package sweep_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"thalweg/internal/usage"
	"thalweg/train/sweep"
)

// TestMain gives all tests one empty cache, and no way to download. It also lets
// this binary stand in for the train command, as a worker or as a whole sweep.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && (os.Args[1] == sweep.WorkerCommand || os.Args[1] == "sweep") {
		os.Exit(actAsCommand(os.Args[1], os.Args[2:]))
	}
	cache, err := os.MkdirTemp("", "cache")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(cache)
	os.Setenv("TRAIN_CACHE", cache)
	os.Setenv("TRAIN_MIRROR", "http://127.0.0.1:1")
	m.Run()
}

// pidsFile, in a sweep's folder, gets a line from each worker that starts.
const pidsFile = ".workers"

func actAsCommand(name string, args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	var err error
	if name == "sweep" {
		var spec sweep.Spec
		if spec, err = sweep.ReadSpec(args[0]); err == nil {
			_, err = sweep.Run(ctx, spec, sweep.Options{Flags: sweep.Flags{Workers: 2}, Out: args[1], Program: os.Args[0]})
		}
	} else {
		if pids, err := os.OpenFile(filepath.Join(args[0], pidsFile), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o666); err == nil {
			fmt.Fprintln(pids, os.Getpid())
			pids.Close()
		}
		number := func(i int) int { n, _ := strconv.Atoi(args[i]); return n }
		if len(args) == 1 {
			err = sweep.Serve(ctx, args[0], os.Stdin, os.Stdout)
		} else { // DIR --runs N --round N --index N [--give-up]
			job := sweep.SlurmJob{Runs: number(2), Round: number(4), Index: number(6), GiveUp: len(args) > 7}
			err = job.Perform(ctx, args[0], holder{ctx, args[0], job.Round, job.Index})
		}
	}
	if err == nil {
		return 0
	}
	if fmt.Fprintln(os.Stderr, err); ctx.Err() != nil {
		return 128 + int(syscall.SIGTERM)
	}
	return 1
}

// holder is a Slurm job's log. If the test has asked for it, the job stops in
// the middle of its run, leaves its ids in a file, and waits for a signal.
type holder struct {
	ctx          context.Context
	dir          string
	round, index int
}

func holdFile(dir string, round, index int) string {
	return filepath.Join(dir, fmt.Sprintf(".hold-%d-%d", round, index))
}

func (h holder) Write(line []byte) (int, error) {
	if path := holdFile(h.dir, h.round, h.index); strings.Contains(string(line), "val_loss") && os.Remove(path) == nil {
		ids := fmt.Sprintf("%d %s_%s\n", os.Getpid(), os.Getenv("SLURM_ARRAY_JOB_ID"), os.Getenv("SLURM_ARRAY_TASK_ID"))
		if err := os.WriteFile(path+".ids", []byte(ids), 0o666); err != nil {
			return 0, err
		}
		<-h.ctx.Done()
	}
	return os.Stderr.Write(line)
}

// eventually waits for a condition, for far longer than it should take.
func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(2*time.Millisecond + time.Since(start)/20) {
		if time.Since(start) > 2*time.Minute {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from:\n%s", word, text)
		}
	}
}

func refused(t testing.TB, err error, words ...string) {
	t.Helper()
	if !usage.Is(err) {
		t.Fatalf("got %v, and expected a refusal that says %q", err, words)
	}
	contains(t, err.Error(), words...)
}

func read(t testing.TB, elem ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	check(t, err)
	return string(content)
}

func exists(elem ...string) bool {
	_, err := os.Stat(filepath.Join(elem...))
	return err == nil
}

func parse(t testing.TB, text string, changes ...string) sweep.Spec {
	t.Helper()
	spec, err := sweep.ParseSpec([]byte(text))
	check(t, err)
	spec, err = spec.With(changes...)
	check(t, err)
	return spec
}

// cheap is a grid of trials that take milliseconds.
const cheap = `
[base]
model = "logreg"
data = "demo"
steps = 27
[space]
lr = [0.003, 0.03, 0.3]
`

// rungs has a trial that diverges, two optimizers, and two rounds.
const rungs = `
method = "halving"
metric = "loss"
min-budget = 20
seeds = [0, 1]
[base]
model = "tanh-net"
width = 4
steps = 60
schedule = "cosine"
[space]
opt = ["sgd", "adam"]
lr = [0.01, 0.3, 30]
`

func program(t testing.TB) string {
	t.Helper()
	path, err := os.Executable()
	check(t, err)
	return path
}

// perform runs a sweep, in a new folder unless the options have one.
func perform(t testing.TB, spec sweep.Spec, o sweep.Options) *sweep.Results {
	t.Helper()
	if o.Out == "" {
		o.Out = filepath.Join(t.TempDir(), "sweep")
	}
	results, err := sweep.Run(t.Context(), spec, o)
	check(t, err)
	return results
}

func workers(n int) sweep.Options { return sweep.Options{Flags: sweep.Flags{Workers: n}} }

// sameResults compares the tables, and every run's rows and weights.
func sameResults(t testing.TB, got, want string) {
	t.Helper()
	if a, b := read(t, got, sweep.ResultsFile), read(t, want, sweep.ResultsFile); a != b {
		t.Fatalf("the results are\n%s\nand should be\n%s", a, b)
	}
	runs, err := os.ReadDir(filepath.Join(want, sweep.TrialsDir))
	check(t, err)
	for _, run := range runs {
		for _, file := range []string{"metrics.jsonl", "model.safetensors"} {
			if read(t, got, sweep.TrialsDir, run.Name(), file) != read(t, want, sweep.TrialsDir, run.Name(), file) {
				t.Errorf("%s of %s differs", file, run.Name())
			}
		}
	}
}
