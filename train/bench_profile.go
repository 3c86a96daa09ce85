package train

import (
	"cmp"
	"slices"

	"thalweg/autograd"
)

// ProfileEntry is all the work of one name in a training step.
type ProfileEntry struct {
	Name  string `json:"name"`
	Calls int    `json:"calls"`
	// A measurement has Seconds, and a plan has Bytes.
	Seconds float64 `json:"seconds,omitzero"`
	Bytes   int     `json:"bytes,omitzero"`
	FLOPs   float64 `json:"flops"`
}

// profile adds up work by its name.
type profile []ProfileEntry

func (p *profile) add(call ProfileEntry) {
	i := slices.IndexFunc(*p, func(e ProfileEntry) bool { return e.Name == call.Name })
	if i < 0 {
		i, *p = len(*p), append(*p, ProfileEntry{Name: call.Name})
	}
	e := &(*p)[i]
	e.Calls, e.Seconds, e.Bytes, e.FLOPs = e.Calls+1, e.Seconds+call.Seconds, e.Bytes+call.Bytes, e.FLOPs+call.FLOPs
}

// sorted puts the costliest first.
func (p profile) sorted() []ProfileEntry {
	slices.SortStableFunc(p, func(a, b ProfileEntry) int { return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), b.Bytes-a.Bytes) })
	return p
}

// profiler times the programs of a device step by step while it is on.
type profiler struct {
	on bool
	profile
}

// watch returns a device like the given one, whose programs report to the profiler.
func (p *profiler) watch(device autograd.Device) autograd.Device {
	if queue, ok := device.(autograd.Queue); ok {
		return profiledQueue{queue, p}
	}
	return profiledDevice{device, p}
}

type profiledDevice struct {
	autograd.Device
	profiler *profiler
}

func (d profiledDevice) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	program, err := d.Device.Compile(assignments...)
	return profiledProgram{program, d.profiler}, err
}

type profiledQueue struct {
	autograd.Queue
	profiler *profiler
}

func (q profiledQueue) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	return profiledDevice{q.Queue, q.profiler}.Compile(assignments...)
}

func (q profiledQueue) Chain(programs ...autograd.Program) autograd.Program {
	var bare []autograd.Program
	for _, p := range programs {
		bare = append(bare, p.(profiledProgram).Program)
	}
	return profiledProgram{q.Queue.Chain(bare...), q.profiler}
}

type profiledProgram struct {
	autograd.Program
	profiler *profiler
}

func (p profiledProgram) Run() error {
	timed, ok := p.Program.(autograd.Profiler)
	if !p.profiler.on || !ok {
		return p.Program.Run()
	}
	times, err := timed.Profile()
	for _, t := range times {
		p.profiler.add(ProfileEntry{Name: t.Name, Seconds: t.Seconds, FLOPs: t.FLOPs})
	}
	return err
}
