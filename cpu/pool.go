package cpu

import (
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/cpu"

	"thalweg/cpu/internal/kernel"
)

// job is work in independent tasks.
type job struct {
	tasks int
	run   func(w *worker, task int)
}

// worker is one thread's state.
type worker struct {
	id     int
	frame  kernel.Frame
	_      cpu.CacheLinePad
	queue  atomic.Uint64 // its tasks that nobody has begun: first<<32 | end
	asleep atomic.Bool
	wake   chan struct{}
	_      cpu.CacheLinePad
}

// pool deals each worker a run of neighbouring tasks, so that it finds in its
// cache what the last task, or the same rows of the last job, left there. A
// worker that runs out takes from the far end of another's run. Nobody waits for
// a worker that holds no task, so a busy machine slows the pool only in proportion.
type pool struct {
	workers    []*worker // the first is whoever calls run
	job        *job
	unfinished atomic.Int64
	_          cpu.CacheLinePad
	round      atomic.Uint64
	closed     atomic.Bool
	exited     sync.WaitGroup
}

// patience is how long a worker spins before it sleeps. Waking it takes longer
// than many a job, but on a busy machine a spinning thread keeps a working one off its core.
const patience = 100 * time.Microsecond

func newPool(threads int) *pool {
	p := &pool{}
	for id := range threads {
		p.workers = append(p.workers, &worker{id: id, wake: make(chan struct{}, 1)})
	}
	for _, w := range p.workers[1:] {
		p.exited.Go(func() {
			for !p.closed.Load() {
				seen := p.round.Load()
				p.work(w)
				w.await(func() bool { return p.round.Load() != seen || p.closed.Load() })
			}
		})
	}
	return p
}

func (p *pool) close() {
	p.closed.Store(true)
	p.announce()
	p.exited.Wait()
}

func (j *job) runOn(w *worker) {
	for task := range j.tasks {
		j.run(w, task)
	}
}

// run returns when all of the job's tasks are done.
func (p *pool) run(j *job) {
	n := len(p.workers)
	if n == 1 || j.tasks == 1 {
		j.runOn(p.workers[0])
		return
	}
	p.job = j
	p.unfinished.Store(int64(j.tasks))
	for i, w := range p.workers {
		w.queue.Store(uint64(ceilDiv(i*j.tasks, n))<<32 | uint64(ceilDiv((i+1)*j.tasks, n)))
	}
	p.announce()
	p.work(p.workers[0])
	p.workers[0].await(func() bool { return p.unfinished.Load() == 0 })
}

func (p *pool) announce() {
	p.round.Add(1)
	for _, w := range p.workers[1:] {
		w.rouse()
	}
}

// await returns when ready holds. Whoever makes it hold must then call rouse.
func (w *worker) await(ready func() bool) {
	const spinsPerLook = 256 // at the clock
	var began time.Time
	for spins := 1; !ready(); spins++ {
		switch {
		case spins%spinsPerLook != 0:
		case began.IsZero():
			began = time.Now()
		case time.Since(began) > patience:
			w.asleep.Store(true)
			if !ready() || !w.asleep.Swap(false) {
				<-w.wake
			}
		}
	}
}

func (w *worker) rouse() {
	if w.asleep.Load() && w.asleep.Swap(false) {
		w.wake <- struct{}{}
	}
}

func (p *pool) work(w *worker) {
	var done int64
	for i := range p.workers {
		owner := p.workers[(w.id+i)%len(p.workers)]
		for task, ok := owner.take(owner == w); ok; task, ok = owner.take(owner == w) {
			p.job.run(w, task) // the job cannot change while one of its tasks is unfinished
			done++
		}
	}
	if done > 0 && p.unfinished.Add(-done) == 0 {
		p.workers[0].rouse()
	}
}

// take removes the first or the last task from w's queue.
func (w *worker) take(first bool) (task int, ok bool) {
	for {
		queue := w.queue.Load()
		start, end := int(queue>>32), int(uint32(queue))
		switch {
		case start == end:
			return 0, false
		case first && w.queue.CompareAndSwap(queue, queue+1<<32):
			return start, true
		case !first && w.queue.CompareAndSwap(queue, queue-1):
			return end - 1, true
		}
	}
}
