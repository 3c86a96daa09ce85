//go:build unix

package sweep_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"thalweg/internal/testenv"
	"thalweg/train/sweep"
)

// entries counts the names in a folder that may not exist yet.
func entries(elem ...string) int {
	all, _ := os.ReadDir(filepath.Join(elem...))
	return len(all)
}

func TestKilledWorkerResumes(t *testing.T) {
	spec := parse(t, rungs, "method=grid", "opt=adam", "lr=[0.01]", "steps=1500", "save-every=500")
	o := workers(1)
	o.Out, o.Program = t.TempDir(), program(t)
	ended := make(chan error)
	go func() {
		_, err := sweep.Run(t.Context(), spec, o)
		ended <- err
	}()
	eventually(t, "a run has saved", func() bool { return exists(o.Out, sweep.TrialsDir, "0000-seed0", "model.safetensors") })
	pid, err := strconv.Atoi(strings.TrimSpace(read(t, o.Out, pidsFile)))
	check(t, err)
	killErr := syscall.Kill(pid, syscall.SIGKILL)
	check(t, <-ended)
	sameResults(t, o.Out, perform(t, spec, workers(1)).Dir)
	if killErr != nil || strings.Count(read(t, o.Out, pidsFile), "\n") != 2 {
		t.Skip("the sweep ended before the kill")
	}
}

func TestWorkerThatAlwaysDies(t *testing.T) {
	o := workers(1)
	o.Out, o.Program = t.TempDir(), filepath.Join(t.TempDir(), "crash")
	check(t, os.WriteFile(o.Program, []byte("#!/bin/sh\necho out of memory >&2\nexit 9\n"), 0o777))
	_, err := sweep.Run(t.Context(), parse(t, cheap), o)
	refused(t, err, "every run failed", "exit status 9: out of memory")

	o.Program = ""
	if results := perform(t, parse(t, cheap), o); results.Trials[2].Status != sweep.Finished {
		t.Errorf("failed runs were not tried again:\n%s", results)
	}
}

// TestKillAtRandomMoments kills the whole sweep, or only the process that leads
// it, at seeded moments.
func TestKillAtRandomMoments(t *testing.T) {
	kills := testenv.Kills(t)
	spec := parse(t, rungs, "save-every=15")
	want := perform(t, spec, workers(1)).Dir
	random := rand.New(rand.NewPCG(1, 2))
	for kills > 0 {
		out := t.TempDir()
		for ended := false; !ended; {
			command := exec.Command(program(t), "sweep", want, out)
			var stderr strings.Builder
			command.Stderr, command.SysProcAttr = &stderr, &syscall.SysProcAttr{Setpgid: true}
			check(t, command.Start())
			exited := make(chan error, 1)
			go func() { exited <- command.Wait() }()
			// A moment is counted from some progress, so that it does not depend on the machine's speed.
			goal := entries(out, "records") + random.IntN(6)
			eventually(t, "the sweep gets on", func() bool { return len(exited) > 0 || exists(out, ".lock") && entries(out, "records") >= goal })
			time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
			if target := []int{-1, -1, 1}[random.IntN(3)] * command.Process.Pid; kills > 0 && len(exited) == 0 {
				_ = syscall.Kill(target, syscall.SIGKILL) // It may have just ended.
			}
			if ended = <-exited == nil; !ended && command.ProcessState.Exited() {
				t.Fatalf("the sweep failed after a kill: %s", &stderr)
			} else if !ended {
				kills--
			}
		}
		sameResults(t, out, want)
	}
}
