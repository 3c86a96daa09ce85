//go:build unix

package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"thalweg/train/run"
)

// process is the real command, running.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// prepare makes a process that a shell becomes after running prelude.
func prepare(t *testing.T, prelude string, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	p := &process{Cmd: exec.CommandContext(t.Context(), "sh", append([]string{"-c", prelude + ` exec "$0" "$@"`, self}, args...)...)}
	p.Env, p.Stdout, p.Stderr = append(os.Environ(), asCommand+"=1"), &p.stdout, &p.stderr
	return p
}

func (p *process) wait(t *testing.T, status int) {
	t.Helper()
	if err := p.Wait(); p.ProcessState.ExitCode() != status {
		t.Fatalf("got %v, want status %d:\n%s", err, status, &p.stderr)
	}
}

// await waits until a file matches the pattern and is not empty.
func await(t *testing.T, pattern ...string) {
	t.Helper()
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		matches, _ := filepath.Glob(filepath.Join(pattern...))
		for _, match := range matches {
			if info, err := os.Stat(match); err == nil && info.Size() > 0 {
				return
			}
		}
	}
	t.Fatalf("%v never appeared", pattern)
}

// endless never finishes, so a test cannot miss it.
const endless = "--steps 1B --warmup 5 --dropout 0.1 --json"

// goesOnExactly resumes dir up to a step, and compares it with a run that got there undisturbed.
func goesOnExactly(t *testing.T, dir, flags string, step int) {
	t.Helper()
	whole := t.TempDir()
	command(t, 0, "resume", dir, "--stop-after", fmt.Sprint(step), "--save-every", "0")
	command(t, 0, tiny(whole, fmt.Sprint(flags, " --stop-after ", step))...)
	sameRun(t, dir, whole)
}

func TestASignalSavesTheRunAndALockKeepsOthersOut(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		dir := t.TempDir()
		p := prepare(t, "", tiny(dir, endless)...)
		check(t, p.Start())
		await(t, dir, run.MetricsFile)
		_, stderr := command(t, exitUsage, tiny(dir, endless)...)
		contains(t, stderr, "another process")

		check(t, p.Process.Signal(signal))
		p.wait(t, 128+int(signal))
		summary := object(t, p.stdout.String(), "steps")
		step := int(summary["steps"].(float64))
		if _, err := os.Stat(filepath.Join(dir, run.CheckpointsDir, fmt.Sprintf("step-%09d", step))); err != nil || summary["status"] != "interrupted" {
			t.Fatalf("got %v and %v", summary, err)
		}
		goesOnExactly(t, dir, endless, step+3)
	}
}

func TestARunIsSavedThoughItsSignalComesTwiceAndItsReaderHasGone(t *testing.T) {
	reader, writer, err := os.Pipe()
	check(t, err)
	defer writer.Close()
	dir := t.TempDir()
	p := prepare(t, "", tiny(dir, endless)...)
	p.Stderr = writer
	check(t, p.Start())
	for lines := bufio.NewScanner(reader); lines.Scan() && !strings.HasPrefix(lines.Text(), "step 0/"); {
	}
	check(t, errors.Join(reader.Close(), p.Process.Signal(syscall.SIGINT), p.Process.Signal(syscall.SIGTERM)))
	_ = p.Wait()
	if summary := object(t, p.stdout.String(), "status"); summary["status"] != "interrupted" {
		t.Errorf("got %v", summary)
	}
}

func TestASecondSignalQuitsAtOnce(t *testing.T) {
	// The process cannot end by itself: its standard output is a full pipe that nobody reads.
	reader, writer, err := os.Pipe()
	check(t, err)
	defer reader.Close()
	defer writer.Close()
	check(t, writer.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
	if _, err := io.Copy(writer, bytes.NewReader(make([]byte, 1<<22))); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("filling the pipe: %v", err)
	}
	dir := t.TempDir()
	p := prepare(t, "", tiny(dir, endless)...)
	p.Stdout = writer
	check(t, p.Start())
	await(t, dir, run.MetricsFile)
	check(t, p.Process.Signal(syscall.SIGTERM))
	await(t, dir, run.SummaryFile)
	time.Sleep(2 * echo)
	check(t, p.Process.Signal(syscall.SIGINT))
	p.wait(t, 130)
}

// With a save at every step, nearly all the time goes to saving, so that is where a kill falls.
func TestAKillLosesNothingThatWasSaved(t *testing.T) {
	dir, step := t.TempDir(), 0
	for round := range 4 {
		p := prepare(t, "", tiny(dir, endless+" --save-every 1")...)
		check(t, p.Start())
		await(t, dir, run.ModelFile)
		time.Sleep(time.Duration(30+17*round) * time.Millisecond)
		check(t, p.Process.Kill())
		p.wait(t, -1)
		saved := int(commandJSON(t, "", "export", dir, t.TempDir())["step"].(float64))
		if saved < max(step, 1) {
			t.Fatalf("the run went from step %d back to %d", step, saved)
		}
		step = saved
	}
	goesOnExactly(t, dir, endless, step+3)
}

func TestAFailedWriteLeavesTheLastCheckpoint(t *testing.T) {
	dir := t.TempDir()
	command(t, 0, tiny(dir, "--steps 9 --stop-after 2")...)
	// A limit on the size of a file, of 10 or 20 kB by the shell, fails a write as a full disk does.
	p := prepare(t, "ulimit -f 20;", "resume", dir, "--save-every", "4")
	check(t, p.Start())
	p.wait(t, exitFailure)
	contains(t, p.stderr.String(), "saving step 4", "too large")
	goesOnExactly(t, dir, "--steps 9", 9)
}
