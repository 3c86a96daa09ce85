package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"thalweg/internal/reference"
	"thalweg/internal/testenv"
	"thalweg/train"
	"thalweg/train/run"
)

// asCommand makes the test binary act as the command.
const asCommand = "TRAIN_TEST_AS_COMMAND"

// TestMain gives all tests one empty cache, and no way to download.
func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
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

const tinyModel = "--layers 1 --width 16 --heads 2 --context 16 --vocab 400 --batch 4 --threads 1"

// tiny is the command line of a very small run into dir.
func tiny(dir, more string) []string {
	return append(strings.Fields("--data demo --eval-every 0 --sharpness-every 0 "+tinyModel+" "+more), "--out", dir)
}

// command runs a command line that must end with the given status.
func command(t *testing.T, status int, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, log bytes.Buffer
	if got := execute(t.Context(), args, &out, &log); got != status {
		t.Fatalf("%q ended with %d, want %d:\n%s%s", args, got, status, &out, &log)
	}
	return out.String(), log.String()
}

// object wants standard output to be one JSON object with the given keys.
func object(t *testing.T, stdout string, keys string) (result map[string]any) {
	t.Helper()
	check(t, json.Unmarshal([]byte(stdout), &result))
	for _, key := range strings.Fields(keys) {
		if _, ok := result[key]; !ok {
			t.Errorf("%s is missing from %s", key, stdout)
		}
	}
	return result
}

func commandJSON(t *testing.T, keys string, args ...string) map[string]any {
	t.Helper()
	stdout, _ := command(t, 0, append(args, "--json")...)
	return object(t, stdout, keys)
}

func TestARunFromStartToSample(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "my run")
	stdout, stderr := command(t, 0, tiny(dir, "--steps 5 --stop-after 2 --eval-every 2")...)
	contains(t, stdout, "interrupted at step 2", "train resume '"+dir+"'")
	contains(t, stderr, "opt=adamw lr=", "demo (generated)", "step 0/5  loss ")

	summary := commandJSON(t, "status steps parameters items_per_s device dtype loss lr grad_norm val_loss val_bpb sample", "resume", dir)
	stored, err := os.ReadFile(filepath.Join(dir, run.SummaryFile))
	check(t, err)
	if object(t, string(stored), "")["sample"] != summary["sample"] || summary["status"] != "finished" || summary["steps"] != 5.0 {
		t.Errorf("printed %v, stored %s", summary, stored)
	}
	if got := commandJSON(t, "loss tokens bpb", "eval", dir, "--data", "demo"); got["bpb"] != summary["val_bpb"] {
		t.Errorf("eval gives %v bits per byte, and the run %v", got["bpb"], summary["val_bpb"])
	}

	sample := []string{"sample", dir, "--prompt", "Once", "--tokens", "9", "--seed", "3", "--top-k", "50", "--top-p", "0.99"}
	written := commandJSON(t, "text tokens tokens_per_s", sample...)
	if text := written["text"].(string); !strings.HasPrefix(text, "Once") || written["tokens"] != 9.0 || text != commandJSON(t, "", sample...)["text"] {
		t.Errorf("got %v", written)
	}

	again := t.TempDir()
	stdout, _ = command(t, 0, "--config", filepath.Join(dir, run.ConfigFile), "--out", again)
	contains(t, stdout, "Sample, after training on demo (generated)", "finished at step 5")
	sameRun(t, dir, again)
}

func sameRun(t *testing.T, a, b string) {
	t.Helper()
	for _, name := range []string{run.ModelFile, run.MetricsFile} {
		x, err := os.ReadFile(filepath.Join(a, name))
		check(t, err)
		y, err := os.ReadFile(filepath.Join(b, name))
		check(t, err)
		if !bytes.Equal(x, y) {
			t.Errorf("%s differs between %s and %s", name, a, b)
		}
	}
}

func TestADivergedRunExitsWith3AndValidJSON(t *testing.T) {
	stdout, stderr := command(t, exitDiverged, tiny(t.TempDir(), "--steps 9 --lr 1e39 --dtype f32 --json")...)
	summary := object(t, stdout, "loss tensor reason")
	if summary["status"] != "diverged" || summary["loss"] != nil || summary["diverged_at"] != 1.0 || summary["saved_step"] != 0.0 {
		t.Errorf("got %v", summary)
	}
	contains(t, stderr, "diverged at step 1", "wte.weight")
	if got := commandJSON(t, "loss", "eval", summary["out"].(string), "--data", "demo")["loss"]; got == nil {
		t.Error("the saved weights have no finite loss")
	}
}

func TestMistakesExitWith2AndSayWhatToDo(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, words := range map[string]string{
		"--stpes 3": `"--steps"`, "resum x": `"resume"`, "data prepar": `"prepare"`, "--opt moun": `"muon"`, "--data dmeo": `"demo"`,
		"--lr -1": "--lr is -1", "--lr=fast": "not a number", "--steps 1.5": "whole number", "--device cuda": "no CUDA back end",
		"--dtype f16": "f16", "--config none.toml": "none.toml", "--data none.txt": "none.txt", "--offline": "--data demo",
		"resume none": "not a run", "resume none --lr 1": "--lr", "eval none": "--data", "sample none --top-p 2": "top-p", "export none out": "not a run",
		"bench --heads 5": "heads", "bench --steps 0": "--steps", "bench --job hpv": "hvp", "bench --job hvp --dtype bf16": "too coarse",
	} {
		stdout, stderr := command(t, exitUsage, strings.Fields(line)...)
		if contains(t, stderr, words); stdout != "" {
			t.Errorf("%s printed %q", line, stdout)
		}
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("the mistakes left %v", left)
	}
}

func TestAPrecisionThatTheProcessorLacksIsRefusedAtTheStart(t *testing.T) {
	t.Setenv("TRAIN_CPU", "portable")
	dir := t.TempDir()
	_, stderr := command(t, exitUsage, tiny(dir, "--dtype bf16")...)
	contains(t, stderr, "bf16")
	if got := commandJSON(t, "", tiny(dir, "--steps 1")...)["dtype"]; got != "f32" {
		t.Errorf("the default precision is %v", got)
	}
}

func TestHelpShowsExamplesCommandsAndEveryFlag(t *testing.T) {
	stdout, _ := command(t, 0, "--help")
	contains(t, stdout, "Examples:", "resume", "data prepare", "--config")
	for _, flag := range train.Flags() {
		contains(t, stdout, "--"+flag.Name)
	}
	for _, name := range strings.Fields("run resume eval sample export probe report lab data bench") {
		stdout, _ := command(t, 0, name, "--help")
		contains(t, stdout, "Examples:")
	}
}

func TestDataBenchAndDevices(t *testing.T) {
	t.Setenv("TRAIN_CACHE", t.TempDir())
	prepare := strings.Fields("data prepare --data demo --vocab 300")
	first, second := commandJSON(t, "bytes", prepare...), commandJSON(t, "", prepare...)
	if first["tokenizer_seconds"] == 0.0 || second["encode_seconds"] != 0.0 || first["hash"] != second["hash"] {
		t.Errorf("got %v, then %v", first, second)
	}
	if listed := commandJSON(t, "sets", "data", "list")["prepared"].([]any); len(listed) != 1 {
		t.Errorf("the cache holds %v", listed)
	}
	commandJSON(t, "name", "data", "fetch", "demo")
	commandJSON(t, "devices", "devices")

	bench := commandJSON(t, "items_per_s flops_per_s peak_flops_per_s memory_bytes profile", strings.Fields("bench --steps 2 --profile "+tinyModel)...)
	if bench["steps"] != 2.0 || bench["peak_flops_per_s"] == 0.0 {
		t.Errorf("got %v", bench)
	}
	for _, line := range []string{"--job hvp " + tinyModel, "--job hvp --model cifar-cnn --batch 2", "--model tanh-net", "--model mlp", "--model logreg"} {
		if got := commandJSON(t, "unit", strings.Fields("bench --steps 1 "+line)...); !(got["items_per_s"].(float64) > 0) {
			t.Errorf("%s: %v", line, got)
		}
	}
}

func TestUsersTextCannotDriveTheTerminal(t *testing.T) {
	const nasty = "\x1b]0;title\a\u009b2J\r"
	dir, text := t.TempDir(), filepath.Join(t.TempDir(), "text\u009b2J.txt")
	check(t, os.WriteFile(text, []byte(strings.Repeat("a "+nasty+" b\n<|endoftext|>\n", 200)), 0o666))
	sample := []string{"sample", dir, "--prompt", nasty}
	for _, args := range [][]string{append(tiny(dir, "--steps 2"), "--data", text), sample, append(sample, "--json"), {"data", "list"}} {
		stdout, stderr := command(t, 0, args...)
		if all := stdout + stderr; strings.ContainsFunc(all, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%q printed %q", args, all)
		}
	}
	_, stderr := command(t, exitUsage, "resume", nasty)
	contains(t, stderr, "␛]0;title␇")
}

func TestTransformersAndTensorBoardReadARun(t *testing.T) {
	python := testenv.Python(t)
	dir, exported, text := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "text.txt")
	check(t, os.WriteFile(text, []byte(strings.Repeat("Once upon a time, Zoë’s dog 🐕 found a ball.\n\nIt was red. ", 4)), 0o666))
	command(t, 0, tiny(dir, "--steps 30 --lr 0.01 --dtype f32 --save-every 10 --stop-after 15")...)
	// Without the checkpoint of step 15, steps 10 to 15 are trained and logged again.
	check(t, os.RemoveAll(filepath.Join(dir, run.CheckpointsDir, "step-000000015")))
	command(t, 0, "resume", dir)
	commandJSON(t, "dir step", "export", dir, exported)
	ours := commandJSON(t, "", "eval", dir, "--data", text)

	var stderr bytes.Buffer
	peer := exec.CommandContext(t.Context(), python, filepath.Join("testdata", "read_run.py"), dir, exported, text)
	peer.Env, peer.Stderr = append(os.Environ(), "HF_HUB_OFFLINE=1"), &stderr
	out, err := peer.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	var theirs struct {
		Loss, Tokens float64
		Steps        []int
	}
	check(t, json.Unmarshal(out, &theirs))
	reference.Close(t, "tokens", ours["tokens"].(float64), theirs.Tokens, 0)
	reference.Close(t, "loss", ours["loss"].(float64), theirs.Loss, 1e-5)
	if len(theirs.Steps) != 31 || !slices.IsSorted(theirs.Steps) || len(slices.Compact(theirs.Steps)) != 31 {
		t.Errorf("TensorBoard shows the steps %v", theirs.Steps)
	}
}
