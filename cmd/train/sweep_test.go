package main

import (
	"os"
	"path/filepath"
	"testing"

	"thalweg/train/sweep"
)

const rates = "[base]\nmodel = \"tanh-net\"\nsteps = 5\n[space]\nlr = [0.01, 0.3, 3000]\n"

func TestSweepCommand(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("rates.toml", []byte(rates), 0o666))
	stdout, stderr := command(t, 0, "sweep", "rates.toml", "--set", "seeds=[0,1]")
	contains(t, stdout, "2 finished, 1 diverged", "To repeat the best: train --model tanh-net --holdout 0.1 --lr 0.3 --steps 5 --seed 0")
	contains(t, stderr, "A grid of 3 trials with 2 seeds each", "of disk")

	out := filepath.Join("runs", "sweep-rates")
	if again := commandJSON(t, "status best command trials out", "sweep", out); again["status"] != "finished" {
		t.Errorf("the folder in the place of the spec gave %v", again)
	}
	command(t, 0, "report", out)
	page, err := os.ReadFile("report.html")
	check(t, err)
	contains(t, string(page), "Best so far against compute")

	_, stderr = command(t, exitUsage, "sweep", "rates.toml")
	contains(t, stderr, "seeds: was [0, 1], now [0]")
	_, stderr = command(t, exitUsage, "sweep", "rates.toml", "--set", "warmpu=3")
	contains(t, stderr, `did you mean "warmup"?`)
}

func TestSweepWorkerCommand(t *testing.T) {
	t.Setenv(asCommand, "1")
	spec, err := sweep.ParseSpec([]byte(rates))
	check(t, err)
	out := t.TempDir()
	_, err = sweep.Run(t.Context(), spec, sweep.Options{Flags: sweep.Flags{Workers: 1}, Out: out, Program: os.Args[0]})
	check(t, err)

	lost := filepath.Join(out, "records", "0-0001-seed0.json")
	check(t, os.Remove(lost))
	command(t, 0, sweep.WorkerCommand, out, "--runs", "1", "--round", "0", "--index", "1", "--give-up")
	record, err := os.ReadFile(lost)
	check(t, err)
	contains(t, string(record), `"failed"`)
}
