package sweep

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"thalweg/internal/usage"
	"thalweg/train/console"
)

//go:embed job.sh
var jobScript string

// writeScript makes the folder ready for a submission, and returns the script that every job runs.
func (f *folder) writeScript(program string) (path string, err error) {
	if program, err = filepath.Abs(program); err != nil {
		return "", err
	}
	var text bytes.Buffer
	err = template.Must(template.New("job").Parse(jobScript)).Execute(&text, table{
		"Setup": strings.Join(f.Slurm.Setup, "\n"), "Attempts": attempts,
		"Worker": fmt.Sprintf("%s %s %s --runs %d", console.ShellWord(program), WorkerCommand, console.ShellWord(f.dir), max(f.Slurm.RunsPerJob, 1)),
	})
	if err := errors.Join(err, os.MkdirAll(f.path(slurmDir), 0o777), os.RemoveAll(f.path(slurmDir, closedFile))); err != nil {
		return "", err
	}
	path = f.path(slurmDir, "job.sh")
	return path, writeFile(path, text.Bytes(), false)
}

// SlurmJob is what the job script tells a worker.
type SlurmJob struct {
	// The job has the runs of Round from Index*Runs on. The round after the last writes the results.
	Round, Index, Runs int
	// GiveUp says that the job's worker has been killed too often. The run that it was at has then failed.
	GiveUp bool
}

// Perform does the job for the sweep in dir. If its round cannot be known,
// since a run of an earlier one is missing, it does nothing.
func (j SlurmJob) Perform(ctx context.Context, dir string, log io.Writer) error {
	round, index, runs := j.Round, j.Index, j.Runs
	f, err := openFolder(dir)
	if err != nil {
		return err
	}
	if round < 0 || round > len(f.sizes) || index < 0 || runs < 1 || round < len(f.sizes) && index > (f.runsIn(round)-1)/runs {
		return usage.Errorf("the sweep in %s has no job %d in round %d", dir, index, round)
	}
	if err := f.load(round); err != nil {
		return err
	}
	if round == len(f.sizes) {
		return f.close()
	} else if f.current() < round {
		console.New(log).Printf("Round %d is not whole, so round %d has to wait for the next submission.", f.current(), round)
		return nil
	}
	tasks := f.tasks(round)
	if index == 0 {
		if err := f.dropCheckpoints(round, tasks); err != nil {
			return err
		}
	}
	// Without cgroups, a job sees all the node's cores.
	threads, _ := strconv.Atoi(os.Getenv("SLURM_CPUS_PER_TASK"))
	f.Base["offline"] = true
	for _, t := range tasks[index*runs : min((index+1)*runs, len(tasks))] {
		switch err = f.read(f.recordPath(t)); {
		case err != nil || f.done(t):
		case j.GiveUp:
			return f.write(record{task: t, Status: Failed, Reason: fmt.Sprintf("%d times, %v; it may need more memory", attempts, errDied)})
		default:
			_, err = f.perform(ctx, t, machine{threads: max(threads, 1), log: log})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *folder) close() error {
	if err := f.results().write(); err != nil {
		return err
	}
	return writeFile(f.path(slurmDir, closedFile), nil, false)
}
