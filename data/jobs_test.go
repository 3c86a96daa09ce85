package data

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"thalweg/data/internal/cache"
	"thalweg/internal/testenv"
)

// TestJob is one process of TestManyJobsOnAnEmptyCache.
func TestJob(t *testing.T) {
	if path := os.Getenv("TEST_JOB_DATA"); path != "" {
		c := mustOpen(t, small(path))
		fmt.Println(c.Hash, tokens(c.Val))
	} else if key := os.Getenv("TEST_JOB_HANGS_IN"); key != "" {
		c, err := cache.FromEnvironment(true, nil)
		check(t, err)
		check(t, c.Get(context.Background(), key, func(dir string) error {
			check(t, os.WriteFile(filepath.Join(dir, trainFile), []byte("half"), 0o644))
			fmt.Println("building")
			_, err := os.Stdin.Read(make([]byte, 1))
			return err
		}, nil))
	} else {
		t.Skip("runs only as a child process")
	}
}

func TestManyJobsOnAnEmptyCache(t *testing.T) {
	testenv.Isolate(t)
	path := writeFile(t, "a.txt", saved(tales("fox", 2000)))
	alone := mustOpen(t, small(path))
	want := fmt.Sprintln(alone.Hash, tokens(alone.Val))
	c, err := cache.FromEnvironment(true, nil)
	check(t, err)
	keys := append(c.Keys(preparedKind), c.Keys(tokenizerKind)...)
	job := func(variable string) *exec.Cmd {
		command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestJob$")
		command.Env = append(os.Environ(), variable)
		return command
	}

	for _, locks := range []bool{true, false} {
		testenv.Isolate(t)
		root := os.Getenv("TRAIN_CACHE")
		for _, key := range keys {
			if !locks {
				check(t, os.MkdirAll(filepath.Join(root, key+".lock", "in the way"), 0o755))
			}
		}
		victim := job("TEST_JOB_HANGS_IN=" + keys[0])
		_, err := victim.StdinPipe()
		check(t, err)
		started, err := victim.StdoutPipe()
		check(t, err)
		check(t, victim.Start())
		_, err = started.Read(make([]byte, 1))
		check(t, err)

		jobs, outputs := make([]*exec.Cmd, 31), make([]bytes.Buffer, 31)
		for i := range jobs {
			jobs[i] = job("TEST_JOB_DATA=" + path)
			jobs[i].Stdout = &outputs[i]
			check(t, jobs[i].Start())
		}
		check(t, victim.Process.Kill())
		_ = victim.Wait()
		for i := range jobs {
			if err := jobs[i].Wait(); err != nil || !strings.HasPrefix(outputs[i].String(), want) {
				t.Errorf("locks %v, job %d: %v: %.300s", locks, i, err, &outputs[i])
			}
		}
		if drafts, _ := filepath.Glob(filepath.Join(root, "*", "*.draft-*")); drafts != nil {
			t.Errorf("locks %v: left %q", locks, drafts)
		}
	}
}
