//go:build linux

package sweep_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"thalweg/train/sweep"
)

// queuedSweep is a sweep on Slurm, some of whose jobs wait in mid-run for the test.
type queuedSweep struct {
	spec sweep.Spec
	sweep.Options
}

// submit holds each job given as a round and an index.
func submit(t *testing.T, spec sweep.Spec, workers int, holds ...[2]int) queuedSweep {
	t.Helper()
	out := filepath.Join(t.TempDir(), `my $HOME's "sweep" 100%j`)
	q := queuedSweep{spec, sweep.Options{Flags: sweep.Flags{On: "slurm", Workers: workers}, Out: out, Program: program(t), Detach: true}}
	check(t, os.Mkdir(out, 0o777))
	for _, hold := range holds {
		check(t, os.WriteFile(holdFile(out, hold[0], hold[1]), nil, 0o666))
	}
	perform(t, spec, q.Options)
	q.Detach = false
	return q
}

func (q queuedSweep) held(t *testing.T, round, index int) (pid int, job string) {
	t.Helper()
	eventually(t, "the job is in mid-run", func() bool {
		ids, _ := os.ReadFile(holdFile(q.Out, round, index) + ".ids")
		_, err := fmt.Sscanln(string(ids), &pid, &job)
		return err == nil && strings.HasSuffix(string(ids), "\n")
	})
	return pid, job
}

// finish waits for the sweep, which must not need a second submission, and compares it with a local one.
func (q queuedSweep) finish(t *testing.T) {
	t.Helper()
	var log strings.Builder
	q.Log = &log
	if perform(t, q.spec, q.Options); strings.Contains(log.String(), "Submitted") {
		t.Errorf("a job was lost:\n%s", &log)
	}
	sameResults(t, q.Out, perform(t, q.spec, workers(1)).Dir)
}

func (q queuedSweep) log(t *testing.T, round int, job string) string {
	t.Helper()
	return read(t, q.Out, "slurm", fmt.Sprintf("round%d-%s.log", round, job))
}

func slurm(t *testing.T, command ...string) string {
	t.Helper()
	output, err := exec.Command(command[0], command[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", command, err, output)
	}
	return string(output)
}

func restarts(t *testing.T, job string, n int) {
	t.Helper()
	contains(t, slurm(t, "scontrol", "show", "job", job), fmt.Sprintf(" Restarts=%d ", n))
}

func TestSlurm(t *testing.T) {
	if os.Getenv("TRAIN_TEST_SLURM") == "" {
		t.Skip("needs a private Slurm: scripts/with-slurm go test -run Slurm ./train/sweep")
	}
	one := parse(t, cheap, "lr=0.1", "eval-every=5")

	// Slurm looks at time limits twice a minute, so this waits beside the rest, on a core that they leave free.
	limited := submit(t, parse(t, string(one.TOML()), "slurm.partition=urgent", "slurm.time=10:00", "slurm.grace=120"), 0, [2]int{0, 0})
	_, limitedJob := limited.held(t, 0, 0)
	contains(t, slurm(t, "scontrol", "show", "job", limitedJob), "Partition=urgent", "TimeLimit=00:10:00")
	slurm(t, "scontrol", "update", "JobId="+limitedJob, "TimeLimit=2")

	t.Run("rungs, a kill and a signal", func(t *testing.T) {
		// Six runs are more than an array holds here.
		spec := parse(t, cheap, "method=halving", "min-budget=9", "seeds=[0,1]", "eval-every=5")
		q := submit(t, spec, 3, [2]int{0, 0}, [2]int{0, 5})
		pid, killed := q.held(t, 0, 0)
		_, err := sweep.Run(t.Context(), spec, sweep.Options{Out: q.Out})
		refused(t, err, "Slurm still has jobs")
		check(t, syscall.Kill(pid, syscall.SIGKILL))
		// An array's last task has the array's own id.
		_, signalled := q.held(t, 0, 5)
		slurm(t, "scancel", "--batch", "--signal=USR1", signalled)
		q.finish(t)

		restarts(t, killed, 0)
		restarts(t, signalled, 1)
		restarts(t, strings.Replace(signalled, "_1", "_0", 1), 0)
		contains(t, q.log(t, 0, signalled), "Continuing from step 6")
		if starts := strings.Count(read(t, q.Out, pidsFile), "\n"); starts != 6+2+1+2 {
			t.Errorf("%d workers started; expected one for each of 8 runs, one for the results, and the 2 restarts", starts)
		}
	})

	t.Run("preemption", func(t *testing.T) {
		q := submit(t, parse(t, string(one.TOML()), "slurm.cpus=3"), 0, [2]int{0, 0})
		_, job := q.held(t, 0, 0)
		slurm(t, "sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
		q.finish(t)
		restarts(t, job, 1)
		contains(t, q.log(t, 0, job), "Continuing from step 6")
	})

	t.Run("a cancelled job stays cancelled", func(t *testing.T) {
		q := submit(t, parse(t, cheap, "eval-every=5", "slurm.runs-per-job=2"), 0, [2]int{0, 0})
		_, job := q.held(t, 0, 0)
		slurm(t, "scancel", job)
		eventually(t, "the last job has run", func() bool { return exists(q.Out, "slurm", "closed") })
		contains(t, slurm(t, "scontrol", "show", "job", job), "JobState=CANCELLED", " Restarts=0 ")
		if !exists(q.Out, sweep.TrialsDir, "0000-seed0", "model.safetensors") {
			t.Errorf("the run was not saved:\n%s", q.log(t, 0, job))
		}
		// The next launch submits what is missing.
		sameResults(t, perform(t, q.spec, q.Options).Dir, perform(t, q.spec, workers(1)).Dir)
	})

	t.Run("a refusal by the site", func(t *testing.T) {
		_, err := sweep.Run(t.Context(), one, sweep.Options{Flags: sweep.Flags{On: "slurm", Set: []string{"slurm.partition=none"}}, Out: t.TempDir(), Program: program(t)})
		refused(t, err, "[slurm]", "invalid partition")
	})

	t.Run("the time limit", func(t *testing.T) {
		limited.finish(t)
		restarts(t, limitedJob, 1)
		contains(t, limited.log(t, 0, limitedJob), "Continuing from step 6")
	})
}
