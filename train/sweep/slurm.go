package sweep

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"thalweg/internal/usage"
	"thalweg/train/console"
)

// Slurm holds what a site wants to be told of each job. What is empty is left to its defaults.
type Slurm struct {
	Partition  string `toml:"partition,omitempty"`
	Account    string `toml:"account,omitempty"`
	QOS        string `toml:"qos,omitempty"`
	Constraint string `toml:"constraint,omitempty"`
	// Time limits a job, as in "2:00:00". A run that needs longer is saved and requeued.
	Time string `toml:"time,omitempty"`
	// GPUs is a count, or a type and a count such as "a100:1".
	GPUs   string `toml:"gpus,omitempty"`
	CPUs   int    `toml:"cpus,omitempty"`
	Memory string `toml:"memory,omitempty"`
	// Grace is the seconds before the time limit at which a run is saved: 60 by default.
	Grace int `toml:"grace,omitempty"`
	// RunsPerJob packs short runs into one job, one after the other.
	RunsPerJob int `toml:"runs-per-job,omitempty"`
	// Options are more arguments for sbatch, and Setup is shell lines that each job runs first.
	Options []string `toml:"options,omitempty"`
	Setup   []string `toml:"setup,omitempty"`
}

func (s Slurm) check() error {
	if s.CPUs < 0 || s.RunsPerJob < 0 || s.Grace < 0 || s.Grace > 65535 {
		return usage.Errorf("[slurm] cpus, runs-per-job and grace must be positive, and grace at most 65535")
	}
	if i := slices.IndexFunc(s.Options, func(option string) bool { return !strings.HasPrefix(option, "-") }); i >= 0 {
		return usage.Errorf("[slurm] options: %q is not an option of sbatch, as \"--exclude=node7\" is", s.Options[i])
	}
	return nil
}

func (s Slurm) arguments() []string {
	arguments := []string{"--nodes=1", "--ntasks=1", "--requeue", "--open-mode=append", fmt.Sprint("--signal=TERM@", cmp.Or(s.Grace, 60))}
	for _, option := range [][2]string{
		{"--partition=", s.Partition}, {"--account=", s.Account}, {"--qos=", s.QOS}, {"--constraint=", s.Constraint},
		{"--time=", s.Time}, {"--gres=gpu:", s.GPUs}, {"--cpus-per-task=", strconv.Itoa(s.CPUs)}, {"--mem=", s.Memory},
	} {
		if option[1] != "" && option[1] != "0" {
			arguments = append(arguments, option[0]+option[1])
		}
	}
	return append(arguments, s.Options...)
}

func hasSlurm() bool {
	_, err := exec.LookPath("sbatch")
	return err == nil
}

// slurm runs one of Slurm's commands.
func slurm(ctx context.Context, name string, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, name, arguments...)
	// From inside an allocation, these would reach the new jobs and contradict what they are given.
	command.Env = slices.DeleteFunc(os.Environ(), regexp.MustCompile(`^(SLURM_(CPU_BIND|CPUS_PER_|MEM_PER_|TRES_PER_|ARRAY_)|SQUEUE_)`).MatchString)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), fmt.Errorf("%s: %w: %s", name, err, bytes.TrimSpace(stderr.Bytes())))
	}
	return strings.TrimSpace(string(output)), nil
}

// jobName is the same for all jobs of a sweep, so that the queue itself says what is under way.
func (f *folder) jobName() string {
	dir, _ := filepath.EvalSymlinks(f.dir)
	hash := sha256.Sum256([]byte(cmp.Or(dir, f.dir)))
	return fmt.Sprintf("sweep-%x", hash[:4])
}

func (f *folder) queued(ctx context.Context) (bool, error) {
	jobs, err := slurm(ctx, "squeue", "--noheader", "--all", "--format=%i", "--name="+f.jobName())
	return jobs != "", err
}

func (f *folder) refuseIfQueued(ctx context.Context) error {
	if _, err := os.Stat(f.path(slurmDir)); err == nil && hasSlurm() {
		if queued, _ := f.queued(ctx); queued {
			return usage.Errorf("Slurm still has jobs of the sweep in %s: give --on slurm to wait for them, or end them with scancel --name %s", f.dir, f.jobName())
		}
	}
	return nil
}

// runOnSlurm submits what is left to do and waits for it; and again, if jobs
// were lost, for as long as that gets anywhere.
func (f *folder) runOnSlurm(ctx context.Context, o Options, c *console.Console) error {
	queued, err := f.queued(ctx)
	if err == nil && queued {
		c.Printf("The jobs of this sweep are in the queue already.")
	} else if err == nil {
		err = f.forgetFailures()
	}
	if err != nil {
		return err
	}
	for ; f.current() < len(f.sizes); queued = false {
		before, _ := f.progress()
		if !queued {
			jobs, err := f.submit(ctx, o)
			if err != nil {
				return err
			}
			c.Printf("Submitted %s, which go on without this command. To end them: scancel --name %s", counted(jobs, "job"), f.jobName())
		}
		if o.Detach {
			return nil
		}
		if err := f.await(ctx, c); err != nil {
			return err
		}
		if done, total := f.progress(); done == before && !queued || f.cancelled() && done < total {
			return fmt.Errorf("the jobs ended with %d of %s done: see their logs in %s; the same command submits the rest", done, counted(total, "run"), f.path(slurmDir))
		}
	}
	return nil
}

// closedFile is left by the last job. Without it, someone has cancelled the sweep.
const closedFile = "closed"

func (f *folder) cancelled() bool {
	_, err := os.Stat(f.path(slurmDir, closedFile))
	return err != nil
}

// await reads records until the queue has none of the sweep's jobs.
func (f *folder) await(ctx context.Context, c *console.Console) error {
	_, total := f.progress()
	meter, started, answered := c.Meter("run", total), time.Now(), time.Now()
	defer meter.Close()
	for shown := -1; ; {
		queued, err := f.queued(ctx)
		// A controller may be restarting.
		if err == nil {
			answered = time.Now()
		} else if queued = true; time.Since(answered) > 10*time.Minute {
			return err
		}
		if err := f.load(len(f.sizes)); err != nil || !queued {
			return err
		}
		if done, _ := f.progress(); done != shown {
			meter.Show(done, "")
			shown = done
		}
		// The longer it takes, the less often the controller is asked.
		if err := sleep(ctx, min(200*time.Millisecond+time.Since(started)/20, 30*time.Second)); err != nil {
			return err
		}
	}
}
