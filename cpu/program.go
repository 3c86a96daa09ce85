package cpu

import (
	"time"

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

// stage is a job in a program.
type stage struct {
	job
	name  string
	flops float64
	cache *packedVariable // what the job fills, if it need not run while that is fresh
}

type program struct {
	device  *Device
	stages  []stage
	written []*variable
}

// Compile implements [autograd.Device]. The program is also an [autograd.Profiler].
func (d *Device) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	if d.closed {
		return nil, errClosed
	}
	steps, err := plan.Build(plan.Options{Precision: d.options.Precision, FastPath: hasFastPath}, assignments...)
	if err != nil {
		return nil, err
	}
	c := d.newCompiler(d.shared)
	p := &program{device: d}
	for _, a := range assignments {
		if v, _ := a.Variable(); !c.written[v] {
			c.written[v], p.written = true, append(p.written, d.variable(v))
		}
	}
	if p.stages = c.compile(steps); c.err != nil {
		d.memory.forget()
		return nil, c.err
	}
	if err := d.memory.commit(); err != nil {
		return nil, err
	}
	c.fillConstants()
	return p, nil
}

func (p *program) Run() error { return p.run(nil) }

func (p *program) Profile() ([]autograd.StepTime, error) {
	times := make([]autograd.StepTime, len(p.stages))
	return times, p.run(times)
}

func (p *program) run(times []autograd.StepTime) error {
	if p.device.closed {
		return errClosed
	}
	for i := range p.stages {
		s := &p.stages[i]
		var began time.Time
		if times != nil {
			began = time.Now()
		}
		if s.cache == nil || s.cache.refresh() {
			p.device.pool.run(&s.job)
		}
		if times != nil {
			times[i] = autograd.StepTime{Name: s.name, Seconds: time.Since(began).Seconds(), FLOPs: s.flops}
		}
	}
	for _, v := range p.written {
		v.version++
	}
	return nil
}
