package conformance

import (
	"math"
	"testing"

	"thalweg/autograd"
)

func interpreter() autograd.Device { return autograd.NewInterpreter() }

func TestInterpreter(t *testing.T) { Run(t, interpreter) }

// Bounds must let a device pass that rounds as it may, yet stay far below the
// values themselves: nearly all within the given share of their variable's size.
func TestBoundsAreSoundAndTight(t *testing.T) {
	for precision, share := range map[autograd.Precision]float64{autograd.F32: 1e-3, autograd.BF16: 0.25} {
		for _, section := range sections() {
			t.Run(string(precision)+"/"+section.name, func(t *testing.T) {
				var results, loose float64
				judge := func(t *trial, p *program, after contents) error {
					want, err := expect(precision, p.assignments, t.held)
					if err != nil {
						return err
					}
					for _, a := range p.assignments {
						v, _ := a.Variable()
						results, loose = results+1, loose+looseShare(want[v], share)
					}
					return t.compare(after, want)
				}
				for _, s := range section.scenarios {
					if err := s.perform(simulate(precision, nil), judge); err != nil {
						t.Errorf("%s: %v", s.name, err)
					}
				}
				t.Logf("%.1f of %v results are loosely bounded", loose, results)
				if loose > 0.1*results {
					t.Fail()
				}
			})
		}
	}
}

// looseShare is the part of x whose radius exceeds a share of x's largest finite element.
func looseShare(x bounded, share float64) (loose float64) {
	size := 0.0
	for _, center := range x.centers {
		size = max(size, either(isFinite(center), math.Abs(center), 0))
	}
	for _, radius := range x.radii {
		loose += either(radius > share*size, 1/float64(len(x.radii)), 0)
	}
	return loose
}
