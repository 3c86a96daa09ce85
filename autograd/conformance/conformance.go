package conformance

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// Run tests the devices that open returns, and closes each. It counts
// allocations, so t must not be a parallel test.
func Run(t *testing.T, open func() autograd.Device) {
	each(t, func(s scenario) error { return s.conforms(open) })
}

// Agree tests that two kinds of device, such as one back end at two thread
// counts, give the same bits on all the programs of [Run].
func Agree(t *testing.T, first, second func() autograd.Device) {
	each(t, func(s scenario) error { return s.agrees(first, second) })
}

// Programs lists what [Run] compiles on a device of a precision, so that a back
// end with a slow compiler can prepare them all at once.
func Programs(precision autograd.Precision) (programs [][]autograd.Assignment) {
	open := func() autograd.Device { return idle{precision, &programs} }
	for _, section := range sections() {
		for _, s := range section.scenarios {
			_ = s.perform(open, func(*trial, *program, contents) error { return nil }) // Run reports what goes wrong.
		}
	}
	return programs
}

// idle is a device that only notes its programs.
type idle struct {
	precision autograd.Precision
	programs  *[][]autograd.Assignment
}

func (d idle) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	*d.programs = append(*d.programs, assignments)
	return d, nil
}

func (d idle) Precision() autograd.Precision                    { return d.precision }
func (idle) Name() string                                       { return "idle" }
func (idle) Write(*autograd.Variable, int, *tensor.Dense) error { return nil }
func (idle) Read(*autograd.Variable, int, *tensor.Dense) error  { return nil }
func (idle) Run() error                                         { return nil }
func (idle) Close() error                                       { return nil }

// scenario is one subtest. Its name seeds its numbers.
type scenario struct {
	name string
	play func(*trial)
}

type section struct {
	name      string
	scenarios []scenario
}

func (s *section) add(name string, play func(*trial)) {
	s.scenarios = append(s.scenarios, scenario{name, play})
}

// sections lists the suite from the simplest cases up, so that the first failure tells the most.
func sections() []section {
	return []section{
		transfers(), functions(), views(), reductions(), movement(), products(),
		assignments(), formulas(), namedOperations(), images(), graphs(), allocations(),
	}
}

func each(t *testing.T, check func(scenario) error) {
	for _, section := range sections() {
		t.Run(section.name, func(t *testing.T) {
			for _, s := range section.scenarios {
				t.Run(s.name, func(t *testing.T) {
					if err := check(s); err != nil {
						t.Error(err)
					}
				})
			}
		})
	}
}

func (s scenario) conforms(open func() autograd.Device) error {
	return s.perform(open, func(t *trial, p *program, after contents) error {
		want, err := expect(t.device.Precision(), p.assignments, t.held)
		if err != nil {
			return err
		}
		return t.compare(after, want)
	})
}

func (s scenario) agrees(first, second func() autograd.Device) error {
	var record [][]float64 // each variable after each run
	err := s.perform(first, func(t *trial, _ *program, after contents) error {
		for _, v := range t.variables {
			record = append(record, after[v])
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.perform(second, func(t *trial, _ *program, after contents) error {
		for _, v := range t.variables {
			for i, want := range record[0] {
				if got := after[v][i]; math.Float64bits(got) != math.Float64bits(want) && !bothNaN(got, want) {
					return fmt.Errorf("%s is %v on the first device and %v on the second", element(v, i), want, got)
				}
			}
			record = record[1:]
		}
		return nil
	})
}

// perform plays the scenario on a fresh device, with judge looking at each run.
func (s scenario) perform(open func() autograd.Device, judge judge) (err error) {
	seed := fnv.New64a()
	seed.Write([]byte(s.name))
	t := &trial{device: open(), Rand: rand.New(rand.NewPCG(seed.Sum64(), 0)), judge: judge, held: contents{}}
	t.draw = t.real
	if t.device.Precision().Narrows() {
		t.draw = t.short
	}
	defer func() {
		if cause := recover(); cause != nil {
			t.fail(fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
		}
		err = cmp.Or(t.err, t.device.Close())
	}()
	s.play(t)
	return nil
}
