package train

import (
	"context"
	"fmt"
	"math"

	"thalweg/autograd"
	"thalweg/optimizers"
)

// The numbers that a device leaves of each measurement.
const (
	reportedLoss = iota
	reportedNorm
	overflowedScale // the loss scale, if the gradient overflowed at it and a lower one remains; else 0
	reportSize
)

// queue is a [Learner]'s step on a device that works while the host goes on.
// The device itself clips, and holds back the update of a step that has gone bad.
// So an update and the next measurement can be queued, as one graph, before the
// host has seen this step's loss, and the device never waits for the host.
type queue struct {
	*Learner
	device autograd.Queue
	report numbers
	limit  numbers // the loss from which no update is applied

	// Judge fills the report, and settle is what an update does besides the optimizer's part.
	judge, settle autograd.Program
	// Without micro-batches, whole steps are one program each.
	measure, update, updateAndMeasure autograd.Program

	snapshots [2]autograd.Snapshot // of the report, for even and odd steps
	queued    int                  // the step whose measurement is queued and not yet read, or -1
}

// newQueue returns nil for a device that does its work at once.
func newQueue(l *Learner) *queue {
	device, ok := l.Device.(autograd.Queue)
	if !ok {
		return nil
	}
	return &queue{Learner: l, device: device, report: newNumbers("report", reportSize), limit: newNumbers("limit", 1), queued: -1}
}

// lossIsSound is 1 if the reported loss is finite and below the limit.
func (q *queue) lossIsSound() *autograd.Value {
	loss := q.report.at(reportedLoss)
	return loss.Less(q.limit.at(0)).Mul(isFinite(loss))
}

func (q *queue) gate() *optimizers.Gate {
	norm := q.report.at(reportedNorm)
	return &optimizers.Gate{Norm: norm, Open: q.lossIsSound().Mul(isFinite(norm))}
}

func isFinite(x *autograd.Value) *autograd.Value { return x.Abs().Less(autograd.Const(math.Inf(1))) }

// compile completes the step, given the assignments that go with each update.
func (q *queue) compile(averages []autograd.Assignment) (err error) {
	gradient, judging := q.scaler.unscale(q.Gradient.Value())
	norm := optimizers.Norm(q.device.Precision(), gradient)
	judging = append(judging,
		q.report.at(reportedLoss).Assign(q.loss.at(0)), q.report.at(reportedNorm).Assign(norm),
		q.report.at(overflowedScale).Assign(q.scaler.overflowed(isFinite(norm))))
	if q.judge, err = q.device.Compile(judging...); err != nil {
		return err
	}
	settling := q.scaler.adapt(q.lossIsSound(), q.report.at(overflowedScale))
	for _, a := range averages {
		settling = append(settling, a.Target.Assign(q.gate().Open.Select(a.Value, a.Target)))
	}
	if q.settle, err = q.device.Compile(settling...); err != nil {
		return err
	}
	q.update = q.device.Chain(q.Optimizer.Program(), q.settle)
	if q.whole.size == q.batches.Size {
		q.measure = q.device.Chain(q.whole.program, q.judge)
		q.updateAndMeasure = q.device.Chain(q.update, q.measure)
	}
	for i := range q.snapshots {
		if q.snapshots[i], err = q.device.NewSnapshot(q.report.variable); err != nil {
			return err
		}
	}
	return nil
}

// enqueue queues the measurement of a step, unless it is queued.
func (q *queue) enqueue(ctx context.Context, step int) (err error) {
	if q.queued == step {
		return nil
	}
	q.forget()
	last := q.measure
	if last != nil {
		_, err = q.send(step, 0)
	} else {
		last, err = q.judge, q.accumulate(ctx, step)
	}
	if err != nil {
		return err
	}
	return q.finish(step, last)
}

// finish queues the last program of a step's measurement, and the report's way back.
func (q *queue) finish(step int, last autograd.Program) error {
	if err := last.Run(); err != nil {
		return err
	}
	q.queued = step
	return q.snapshots[step&1].Take()
}

// await waits for a step's report, and for nothing that was queued after it.
func (q *queue) await(step int) (loss, gradNorm float64, err error) {
	if q.queued == step {
		q.forget()
	}
	err = q.snapshots[step&1].Read(q.report.tensor)
	return q.report.host[reportedLoss], q.report.host[reportedNorm], err
}

// prepare sends what the update of a step needs.
func (q *queue) prepare(step int, rate, limit float64) error {
	if q.device.Precision() != autograd.F64 {
		limit = roundUp32(limit)
	}
	if q.limit.host[0] != limit {
		q.limit.host[0] = limit
		if err := q.limit.write(q.device); err != nil {
			return err
		}
	}
	return q.Optimizer.Prepare(step, rate)
}

// roundUp32 makes a float32 that a device compares its loss with as the host does with x.
func roundUp32(x float64) float64 {
	if near := float32(x); float64(near) < x {
		return float64(math.Nextafter32(near, float32(math.Inf(1))))
	}
	return float64(float32(x))
}

// forget drops a queued measurement, which a change of the weights would outdate.
func (q *queue) forget() { q.queued = -1 }

// apply is [Learner.Update].
func (q *queue) apply(step int, rate float64) error {
	q.forget()
	if err := q.prepare(step, rate, math.Inf(1)); err != nil {
		return err
	}
	return q.update.Run()
}

// measureAhead is Measure, and Update if the loss is below limit and the gradient
// is finite. By its return the gradient is being replaced by the next step's.
func (q *queue) measureAhead(ctx context.Context, step int, rate, limit float64) (loss, gradNorm float64, err error) {
	if err := q.enqueue(ctx, step); err != nil {
		return 0, 0, err
	}
	if err := q.prepare(step, rate, limit); err != nil {
		return 0, 0, err
	}
	// What keeps the next step from being queued now will be met again when it is measured.
	if q.updateAndMeasure != nil && q.sends(step+1) {
		err = q.finish(step+1, q.updateAndMeasure)
	} else if err = q.update.Run(); err == nil {
		_ = q.enqueue(ctx, step+1)
	}
	if err == nil {
		loss, gradNorm, err = q.await(step)
	}
	if err != nil {
		return 0, 0, fmt.Errorf("%w at step %d: %w", errUpdate, step, err)
	}
	return loss, gradNorm, nil
}

func (q *queue) sends(step int) bool {
	_, err := q.send(step, 0)
	return err == nil
}
