package sweep

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"thalweg/train"
	"thalweg/train/console"
)

// worker performs tasks, one at a time.
type worker interface {
	perform(context.Context, task, machine) (record, error)
}

// runLocally performs round after round on this machine.
func (f *folder) runLocally(ctx context.Context, o Options, c *console.Console) error {
	if err := f.refuseIfQueued(ctx); err != nil {
		return err
	}
	if err := f.forgetFailures(); err != nil || f.current() == len(f.sizes) {
		return err
	}
	gpus, err := f.countGPUs()
	if err != nil {
		return err
	}
	workers := f.hire(o, gpuNames(gpus))
	defer func() {
		for _, w := range workers {
			if p, ok := w.(*process); ok {
				p.stop()
			}
		}
	}()
	display := f.newDisplay(c)
	defer display.meter.Close()
	for round := f.current(); round < len(f.sizes); round++ {
		tasks := f.tasks(round)
		if err := f.dropCheckpoints(round, tasks); err != nil {
			return err
		}
		if err := runRound(ctx, slices.DeleteFunc(tasks, f.done), workers, display); err != nil {
			return err
		}
	}
	return nil
}

// runRound shares out tasks. Where they are fewer than the cores, each gets several.
func runRound(ctx context.Context, tasks []task, workers []worker, d *display) error {
	workers = workers[:min(len(workers), len(tasks))]
	group, running := errgroup.WithContext(ctx)
	var taken atomic.Int64
	for _, w := range workers {
		m := machine{threads: max(runtime.GOMAXPROCS(0)/len(workers), 1), progress: d.stepped}
		group.Go(func() error {
			for i := int(taken.Add(1)) - 1; i < len(tasks) && running.Err() == nil; i = int(taken.Add(1)) - 1 {
				r, err := w.perform(running, tasks[i], m)
				if err != nil {
					return err
				}
				d.ended(r)
			}
			return nil
		})
	}
	err := group.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

// hire returns a worker for each GPU, or else for each core. No process starts before it has a task.
func (f *folder) hire(o Options, gpus []string) []worker {
	count := runtime.GOMAXPROCS(0)
	if threads := f.Base.Float("threads"); threads > 0 {
		count = max(count/int(threads), 1)
	}
	if len(gpus) > 0 && o.Program != "" {
		count = len(gpus)
	} else if len(gpus) > 0 || strings.HasPrefix(f.Base.Text("device"), "cuda") {
		count = 1
	}
	workers := make([]worker, cmp.Or(o.Workers, count))
	for i := range workers {
		p := &process{folder: f, program: o.Program}
		if len(gpus) > 0 {
			p.environment = []string{visibleGPUs + "=" + gpus[i%len(gpus)]}
		}
		if workers[i] = p; o.Program == "" {
			workers[i] = f
		}
	}
	return workers
}

const visibleGPUs = "CUDA_VISIBLE_DEVICES"

// countGPUs counts the cards that the trials may use, unless the spec has chosen a device.
func (f *folder) countGPUs() (n int, err error) {
	if device := cmp.Or(f.Base.Text("device"), "auto"); device != "auto" && device != "cuda" || slices.Contains(f.varied(), "device") {
		return 0, nil
	}
	devices, err := train.Devices()
	for _, d := range devices {
		if d.Available && strings.HasPrefix(d.Device, "cuda") {
			n++
		}
	}
	return n, err
}

// gpuNames names n cards to the driver. Where only some are visible, the first need not be card 0.
func gpuNames(n int) (names []string) {
	for i := range n {
		names = append(names, strconv.Itoa(i))
	}
	if visible := os.Getenv(visibleGPUs); visible != "" {
		copy(names, strings.Split(visible, ","))
	}
	return names
}
