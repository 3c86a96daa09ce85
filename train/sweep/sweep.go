package sweep

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime/debug"
	"testing"

	"thalweg/internal/usage"
	"thalweg/train/console"
)

// Flags say where a sweep runs and how its spec is changed. A command embeds them.
type Flags struct {
	On      string   `placeholder:"local|slurm" help:"Where the trials run: local (the default) or slurm."`
	Workers int      `placeholder:"N" help:"Runs at a time. By default one for each GPU, or else for each core; on Slurm, no limit."`
	Set     []string `placeholder:"KEY=VALUE" sep:"none" help:"Change the spec, as in steps=300, 'lr=[0.001,0.01]' or slurm.partition=gpu. May be repeated."`
}

// Options are how a spec is carried out. None but Set changes a result.
type Options struct {
	Flags
	// Out is the sweep's folder. A sweep with the same spec in it is continued.
	Out string
	// Log receives progress, unless it is nil.
	Log io.Writer
	// Detach returns as soon as Slurm has the jobs, with the results so far.
	Detach bool
	// Program is the train command, which is started for each worker. By default
	// it is this program, if that is train. In any other, local workers are
	// goroutines, and Slurm jobs run the train on the PATH.
	Program string
}

const mostWorkers = 4096

// Run carries out a sweep, or what is left of it. All that can be refused is,
// and the data is prepared, before the first trial starts. If ctx ends, the
// running trials are saved, and the results so far come with the context's cause.
func Run(ctx context.Context, spec Spec, o Options) (*Results, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	spec, err := spec.With(o.Set...)
	if err != nil {
		return nil, err
	}
	p, err := newPlan(spec)
	if err != nil {
		return nil, err
	}
	f, err := newFolder(p, o.Out)
	if err != nil {
		return nil, err
	}
	if _, err := f.admit(); err != nil {
		return nil, err
	}
	c := console.New(o.Log)
	run := f.runLocally
	if o.On == "slurm" {
		if run = f.runOnSlurm; !hasSlurm() {
			return nil, usage.Errorf("--on slurm needs sbatch, which is not on the PATH: start the sweep on the cluster's login node")
		}
	}
	hashes, err := f.prepare(ctx, o.Log, c)
	if err != nil {
		return nil, err
	}
	lock, err := f.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Unlock() //nolint:errcheck // It ends with the process at the latest.
	if err := errors.Join(f.begin(hashes), f.load(len(f.sizes))); err != nil {
		return nil, err
	}
	stopped := run(ctx, o, c)
	results := f.results()
	if err := results.write(); err != nil || stopped != nil {
		return results, cmp.Or(stopped, err)
	}
	return results, results.allFailed()
}

func (o *Options) check() (err error) {
	switch {
	case o.On != "" && o.On != "local" && o.On != "slurm":
		return usage.Errorf("--on %q is neither local nor slurm%s", o.On, console.Suggestion(o.On, []string{"local", "slurm"}))
	case o.Workers < 0 || o.Workers > mostWorkers:
		return usage.Errorf("--workers is %d, and must be from 1 to %d", o.Workers, mostWorkers)
	case o.Detach && o.On != "slurm":
		return usage.Errorf("--detach needs --on slurm")
	case o.Out == "":
		return usage.Errorf("a sweep needs a folder: give --out")
	}
	// The command's test binary has its path too, but as a worker it would run the tests again, without end.
	if build, ok := debug.ReadBuildInfo(); o.Program == "" && ok && build.Path == "thalweg/cmd/train" && !testing.Testing() {
		o.Program, err = os.Executable()
	}
	return err
}
