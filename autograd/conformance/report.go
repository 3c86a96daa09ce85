package conformance

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"thalweg/autograd"
)

// compare reports the elements that are out of bounds, in each variable that has any.
func (t *trial) compare(got contents, want map[*autograd.Variable]bounded) error {
	const shown = 4
	var lines []string
	for _, v := range t.variables {
		wrong := 0
		for i, number := range got[v] {
			if allowed := want[v].at(i); !allowed.holds(number) {
				if wrong++; wrong <= shown {
					lines = append(lines, fmt.Sprintf("%s is %v, want %v within %.3g", element(v, i), number, allowed.center, allowed.radius))
				}
			}
		}
		if wrong > shown {
			lines = append(lines, fmt.Sprintf("in all, %d of the %d elements of %s are wrong", wrong, len(got[v]), v.Name()))
		}
	}
	if lines == nil {
		return nil
	}
	return fmt.Errorf("%s", strings.Join(lines, "\n"))
}

func bothNaN(x, y float64) bool { return math.IsNaN(x) && math.IsNaN(y) }

// element names an element of a variable by its index along each axis.
func element(v *autograd.Variable, offset int) string {
	index := v.Value().Shape().Strides()
	for axis, stride := range index {
		index[axis], offset = offset/stride, offset%stride
	}
	return fmt.Sprint(v.Name(), index)
}

func (p *program) String() string {
	var roots []*autograd.Value
	for _, a := range p.assignments {
		roots = append(roots, a.Target, a.Value)
	}
	text, order := autograd.Format(roots...), autograd.Walk(roots...)
	for _, a := range p.assignments {
		if v, err := a.Variable(); err == nil {
			text += fmt.Sprintf("%s: v%d <- v%d\n", v.Name(), slices.Index(order, a.Target), slices.Index(order, a.Value))
		}
	}
	return text
}
