package cuda

import (
	"cmp"
	"errors"

	"thalweg/autograd"
	"thalweg/cuda/internal/driver"
)

// Profile implements [autograd.Profiler]. It launches one by one, without the
// graph, so the times add up to somewhat more than a run takes.
func (p *program) Profile() (times []autograd.StepTime, err error) {
	d := p.device
	if d.closed {
		return nil, errClosed
	}
	marks := make([]*driver.Event, len(p.launches)+1)
	for i := range marks {
		if marks[i], err = d.context.NewEvent(); err != nil {
			return nil, err
		}
		defer func() { err = cmp.Or(err, marks[i].Close()) }()
	}
	if err := cmp.Or(d.growArena(p.arenaBytes), d.delay(len(p.launches)), d.stream.Record(marks[0])); err != nil {
		return nil, err
	}
	for i, l := range p.launches {
		if err := cmp.Or(d.enqueue(l), d.stream.Record(marks[i+1])); err != nil {
			return nil, err
		}
	}
	for i, l := range p.launches {
		seconds, err := marks[i+1].Since(marks[i])
		if err != nil {
			return nil, err
		}
		times = append(times, autograd.StepTime{Name: l.String(), Seconds: seconds, FLOPs: l.FLOPs()})
	}
	return times, nil
}

// delay keeps the card busy while the host queues some launches, or else a short
// kernel's time would be that of the host. It clears the arena, which holds
// nothing between runs.
func (d *Device) delay(launches int) error {
	const bytesPerLaunch, mostClearings = 256 << 20, 256 // about 0.1 ms on the fastest cards
	if d.arenaBytes == 0 || d.Card().Simulated {
		return nil
	}
	for range min(launches*bytesPerLaunch/d.arenaBytes+1, mostClearings) {
		if err := d.stream.Zero(d.arena, int64(d.arenaBytes)); err != nil {
			return err
		}
	}
	return nil
}

// Peak measures the FLOP/s of one large product in the device's precision, which
// no model can beat. It is 0 if that cannot run.
func (d *Device) Peak() float64 {
	if d.Card().Simulated {
		return 0
	}
	own, err := Open(Options{Ordinal: d.Card().Ordinal, Precision: d.precision}) // so that its memory is freed
	if err != nil {
		return 0
	}
	peak, err := own.productSpeed(4096)
	if errors.Join(err, own.Close()) != nil {
		return 0
	}
	return peak
}

func (d *Device) productSpeed(side int) (best float64, err error) {
	const tries = 5
	matrix := func() *autograd.Value { return autograd.NewVariable("matrix", autograd.Float, side, side).Value() }
	p, err := d.Compile(matrix().Assign(matrix().MatMul(matrix().T())))
	for try := 0; try < tries && err == nil; try++ {
		var times []autograd.StepTime
		times, err = p.(*program).Profile()
		for _, t := range times {
			if t.Seconds > 0 {
				best = max(best, t.FLOPs/t.Seconds)
			}
		}
	}
	return best, err
}
