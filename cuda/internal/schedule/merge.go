package schedule

import (
	"slices"

	"thalweg/autograd/plan"
)

// company says with which other parts a part may share a launch.
type company uint8

const (
	alone      company = iota
	neighbours         // those next to it, since a move would keep much memory in use
	anyone
)

const (
	// smallBytes bounds the temporaries of a part that may move far.
	smallBytes = 1 << 20
	// maxArgs keeps a merged kernel well within the 4 KiB of parameters that every card takes.
	maxArgs = 256
)

func isSmall(views []plan.View) bool {
	return !slices.ContainsFunc(views, func(v plan.View) bool { return v.Buffer.Temporary() && v.Bytes() > smallBytes })
}

// merge puts parts into launches. Going forward gathers what can be done early,
// such as rounding the weights. Going backward gathers what can wait, such as
// finishing the gradients of biases.
func merge(parts []*part) []*Launch {
	var launches []*Launch
	for range 2 {
		launches = pack(parts)
		parts = nil
		for _, l := range launches {
			parts = append(parts, l.parts...)
		}
		slices.Reverse(parts)
	}
	slices.Reverse(launches)
	for _, l := range launches {
		slices.Reverse(l.parts)
	}
	return launches
}

// pack adds each part to the first launch that it can move back to, or else to a new one.
func pack(parts []*part) (launches []*Launch) {
	for _, p := range parts {
		var home *Launch
		for _, l := range slices.Backward(launches) {
			if p.company == alone || slices.ContainsFunc(l.parts, p.conflicts) {
				break
			}
			if l.admits(p) {
				home = l
			}
			if p.company == neighbours {
				break
			}
		}
		if home == nil {
			home = &Launch{}
			launches = append(launches, home)
		}
		home.parts, home.Args = append(home.parts, p), slices.Concat(home.Args, p.reads, p.writes)
	}
	return launches
}

func (l *Launch) admits(p *part) bool {
	return l.parts[0].company != alone && len(l.Args)+len(p.reads)+len(p.writes) <= maxArgs
}

// conflicts reports whether the order of two parts matters. Two writes never
// conflict by themselves: a plan stores an element twice only by adding to it.
func (p *part) conflicts(q *part) bool { return meet(p.writes, q.reads) || meet(p.reads, q.writes) }

func meet(some, others []plan.View) bool {
	return slices.ContainsFunc(some, func(v plan.View) bool { return slices.ContainsFunc(others, v.Meets) })
}
