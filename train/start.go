package train

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"thalweg/internal/usage"
	"thalweg/optimizers"
	"thalweg/train/console"
	"thalweg/train/run"
)

// Options are what a Go program can give a run beyond the flags.
type Options struct {
	// Log receives the settings, progress and warnings, unless it is nil.
	Log io.Writer
	// Graph, if not nil, is trained in the place of a named model and its data.
	Graph *Graph
	// Rule, if not nil, takes the place of a named optimizer.
	Rule optimizers.Rule
	// Brief is for one run of many: it ends without a sample and without report.html.
	Brief bool
}

// Run trains as the command does. It is [Start], [Session.Run] and [Session.Close].
func Run(ctx context.Context, settings Settings, options Options) (run.Summary, error) {
	return complete(ctx, &Session{Settings: settings, options: options})
}

// Resume continues the run in dir with the settings stored there. Changes may
// give the device, the dtype, the threads, a step to stop after, and new paths
// for data that has moved.
func Resume(ctx context.Context, dir string, changes Settings, options Options) (run.Summary, error) {
	stored, err := storedSettings(dir)
	if err != nil {
		return run.Summary{}, err
	}
	// These describe the machine that the run was on.
	stored.Device, stored.Dtype, stored.Threads = nil, nil, nil
	changes.Out = &dir
	return complete(ctx, &Session{Settings: stored.Override(changes), options: options, resuming: true})
}

func complete(ctx context.Context, s *Session) (summary run.Summary, err error) {
	if err = s.start(ctx); err == nil {
		summary, err = s.Run(ctx)
	}
	return summary, errors.Join(err, s.Close())
}

// Start resolves the settings, prepares the data, compiles the step, and loads
// the checkpoint if Out holds a stopped run with the same settings. The caller
// closes the session.
func Start(ctx context.Context, settings Settings, options Options) (*Session, error) {
	s := &Session{Settings: settings, options: options}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func storedSettings(dir string) (s Settings, err error) {
	folder, err := run.Open(dir, slog.New(slog.DiscardHandler))
	if err != nil {
		return s, err
	}
	return s, folder.Settings(&s)
}

func (s *Session) start(ctx context.Context) error {
	s.console = console.New(s.options.Log)
	var from *run.Checkpoint
	if s.earlier, from = s.peek(); from != nil {
		defer from.Close()
	}
	// Whatever can be refused comes before the folder, which then never holds half a run.
	if err := s.assemble(ctx, from); err != nil {
		return err
	}
	if from == nil {
		if err := s.restore(nil); err != nil {
			return err
		}
	}
	if err := s.claimFolder(); err != nil {
		return err
	}
	if s.folder != nil && (from != nil || s.folder.From() != nil) {
		if err := s.restore(s.folder.From()); err != nil {
			return err
		}
	}
	s.announce()
	return nil
}

// assemble resolves the settings, opens the device and the data, and compiles the step and the probe.
func (s *Session) assemble(ctx context.Context, from *run.Checkpoint) (err error) {
	if s.options.Graph != nil {
		s.preset, err = s.options.Graph.preset(&s.Settings)
	} else {
		s.preset, err = presetOf(&s.Settings)
	}
	if err != nil {
		return err
	}
	if err := s.Settings.resolve(s.preset, s.options.Rule != nil); err != nil {
		return err
	}
	optimizer := optimizers.Settings{Rule: s.options.Rule, Clip: *s.Settings.Clip}
	if optimizer.Rule == nil {
		optimizer.Rule = s.Settings.rules()[*s.Settings.Opt]
	}
	if err := optimizer.Validate(); err != nil {
		return err
	}
	if err := s.openDevice(from); err != nil {
		return err
	}
	o := opening{ctx: ctx, settings: &s.Settings, preset: s.preset, from: from, resuming: s.resuming, brief: s.options.Brief, log: s.options.Log, console: s.console}
	if s.task, err = s.preset.open(&o); err != nil {
		return err
	}
	if err := s.fitMicroBatch(optimizer); err != nil {
		return err
	}
	if s.schedule, err = s.Settings.plan(s.task.facts()); err != nil {
		return err
	}
	if err := s.compile(optimizer); err != nil {
		return err
	}
	if err := s.planNoise(); err != nil {
		return err
	}
	err = s.Settings.planProbe(s.preset, s.task.facts(), s.Network.Layout.Size(), s.schedule.Steps, s.preconditioned())
	if err == nil && *s.Settings.SharpnessEvery > 0 {
		s.prober, err = newProber(s.Network, &s.Settings, *s.Settings.SharpnessBatch, s.task.sample)
	}
	return err
}

func (s *Session) preconditioned() bool {
	return s.Learner != nil && s.Learner.Optimizer.Preconditioned()
}

// peek looks at the run that Out may hold. What is wrong with it is reported
// later, when the folder is locked.
func (s *Session) peek() (stored Settings, from *run.Checkpoint) {
	if s.Settings.Out == nil {
		return stored, nil
	}
	folder, err := run.Open(*s.Settings.Out, slog.New(slog.DiscardHandler))
	if err == nil && folder.Settings(&stored) == nil {
		from, _ = folder.Checkpoint()
	}
	return stored, from
}

func (s *Session) compile(optimizer optimizers.Settings) (err error) {
	f := s.task.facts()
	if s.Network, err = NewNetwork(s.device, f.model); err != nil {
		return err
	}
	batches := Batches{Size: *s.Settings.Batch, Micro: *s.Settings.MicroBatch, Fill: s.task.fill, Same: f.sameBatch, Seed: uint64(*s.Settings.Seed)}
	if own, ok := s.task.(methodical); ok {
		s.method, err = own.method(s.Network, batches, optimizer)
	} else {
		s.method, err = NewLearner(s.Network, batches, optimizer)
	}
	if err != nil {
		return err
	}
	if holder, ok := s.method.(interface{ learner() *Learner }); ok {
		s.Learner = holder.learner()
	}
	s.loop = Loop{Stepper: s.method, Rate: s.schedule.Rate}
	return nil
}

// mayDiffer lists the settings that a stopped run need not repeat. Those of the
// data are checked by its hash instead.
var mayDiffer = []string{"device", "dtype", "threads", "save-every", "noise-every", "data", "val", "tokenizer"}

func (s *Session) claimFolder() (err error) {
	if s.Settings.Out == nil {
		if s.options.Graph != nil {
			return nil
		}
		dir, err := newRunDir(*s.Settings.Model + "-" + *s.Settings.Opt)
		if err != nil {
			return err
		}
		s.Settings.Out = &dir
	}
	s.folder, err = run.Start(*s.Settings.Out, *s.stored(), s.console.Logger(), s.freeSettings()...)
	return err
}

// stored is the settings without those that belong to one launch and not to the run.
func (s *Session) stored() *Settings {
	stored := s.Settings
	stored.Out, stored.StopAfter, stored.Offline = nil, nil, nil
	return &stored
}

// newRunDir makes a folder under runs/ that no other run has, even one that starts in the same second.
func newRunDir(name string) (string, error) {
	const parent = "runs"
	base := filepath.Join(parent, name+time.Now().Format("-20060102-150405"))
	err := os.MkdirAll(parent, 0o777)
	for dir, n := base, 2; err == nil; dir, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if err = os.Mkdir(dir, 0o777); err == nil {
			return dir, nil
		} else if errors.Is(err, os.ErrExist) {
			err = nil
		}
	}
	return "", usage.Errorf("cannot make a run folder: %w; choose one with --out", err)
}

// announce prints every resolved setting.
func (s *Session) announce() {
	for _, group := range []string{"Model", "Data", "Optimizer", "Fairness", "Schedule", "Budget", "Measuring", "Running"} {
		if settings := s.Settings.spell(group); settings != "" {
			s.console.Printf("%-10s %s", strings.ToLower(group), settings)
		}
	}
	s.console.Printf("\n%s\n", strings.TrimRight(s.task.facts().description, "\n"))
}

// announceTraining says what is about to be trained.
func (s *Session) announceTraining() {
	f := s.task.facts()
	examples := float64(s.schedule.Steps) * float64(*s.Settings.Batch)
	length := fmt.Sprintf("%s steps", commas(s.schedule.Steps))
	if f.examples > 0 {
		length += fmt.Sprintf(" (%s %s, %.2f epochs)", humanize.Commaf(examples*float64(f.itemsPerExample)), f.unit, examples/float64(f.examples))
	}
	s.console.Printf("Training %s parameters for %s on %s.", commas(s.Network.Layout.Size()), length, s.device.Name())
	if s.schedule.Peak != *s.Settings.LR {
		s.console.Printf("The peak rate is scaled to %.4g.", s.schedule.Peak)
	}
}

func commas(n int) string { return humanize.Comma(int64(n)) }
