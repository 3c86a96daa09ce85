package sharpness

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// ErrNotFinite says that a measurement met a NaN or an infinity.
var ErrNotFinite = errors.New("the curvature is not finite: the weights have diverged")

// vector has one element for each weight.
type vector = *autograd.Variable

// chunk is how many elements the host holds at a time.
const chunk = 1 << 16

// space does arithmetic on vectors, by programs that it compiles as they are
// first needed. After an error it does nothing, and its numbers are zeros.
type space struct {
	device   autograd.Device
	size     int
	programs map[string]autograd.Program
	numbers  map[int]*autograd.Variable // coefficients and sums, by their count
	err      error
}

func newSpace(device autograd.Device, size int) *space {
	return &space{device: device, size: size, programs: map[string]autograd.Program{}, numbers: map[int]*autograd.Variable{}}
}

func (s *space) newVector(name string) vector {
	return autograd.NewVariable(name, autograd.Float, s.size)
}

// epsilon is the relative rounding error of the device's numbers.
func (s *space) epsilon() float64 {
	if s.device.Precision() == autograd.F64 {
		return 0x1p-53
	}
	return 0x1p-24
}

func (s *space) try(action func() error) {
	if s.err == nil {
		s.err = action()
	}
}

// run runs the program that an operation and its operands identify.
func (s *space) run(operation string, operands []vector, build func() []autograd.Assignment) {
	for _, x := range operands {
		operation += fmt.Sprintf(" %p", x)
	}
	if s.programs[operation] == nil && s.err == nil {
		program, err := s.device.Compile(build()...)
		if s.err = err; err == nil {
			s.programs[operation] = program
		}
	}
	s.try(func() error { return s.programs[operation].Run() })
}

func (s *space) scalars(count int) *autograd.Variable {
	if s.numbers[count] == nil {
		s.numbers[count] = autograd.NewVariable("scalars", autograd.Float, count)
	}
	return s.numbers[count]
}

// dots returns the inner product of x with each of others, from one pass.
func (s *space) dots(x vector, others ...vector) []float64 {
	onDevice, sums := s.scalars(len(others)), make([]float64, len(others))
	s.run("dots", append([]vector{x}, others...), func() (all []autograd.Assignment) {
		for i, y := range others {
			all = append(all, onDevice.Value().Slice(0, i, i+1).Assign(x.Value().Mul(y.Value()).Sum(0)))
		}
		return all
	})
	s.try(func() error { return s.device.Read(onDevice, 0, dense(sums)) })
	if slices.ContainsFunc(sums, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
		s.err = ErrNotFinite
		clear(sums)
	}
	return sums
}

func (s *space) norm(x vector) float64 { return math.Sqrt(s.dots(x, x)[0]) }

// combine sets each target, all at once, to a weighted sum of the sources. The
// coefficients have a row for each target.
func (s *space) combine(targets, sources []vector, coefficients ...float64) {
	onDevice := s.scalars(len(coefficients))
	s.try(func() error { return s.device.Write(onDevice, 0, dense(coefficients)) })
	s.run(fmt.Sprint("combine ", len(targets)), slices.Concat(targets, sources), func() (all []autograd.Assignment) {
		for row, target := range targets {
			var sum *autograd.Value
			for i, source := range sources {
				at := row*len(sources) + i
				if term := source.Value().Mul(onDevice.Value().Slice(0, at, at+1).Reshape()); i == 0 {
					sum = term
				} else {
					sum = sum.Add(term)
				}
			}
			all = append(all, target.Value().Assign(sum))
		}
		return all
	})
}

// scale sets target = factor x.
func (s *space) scale(target, x vector, factor float64) {
	s.combine([]vector{target}, []vector{x}, factor)
}

// add sets x = x + factor y.
func (s *space) add(x, y vector, factor float64) { s.combine([]vector{x}, []vector{x, y}, 1, factor) }

// divideByRoot sets target = x / sqrt(by), and 0 where by is 0: such a weight does not move.
func (s *space) divideByRoot(target, x, by vector) {
	s.run("divide", []vector{target, x, by}, func() []autograd.Assignment {
		quotient := x.Value().Div(by.Value().Sqrt())
		return []autograd.Assignment{target.Value().Assign(by.Value().Select(quotient, autograd.Const(0)))}
	})
}

// orthogonalize takes from x its parts along an orthonormal basis. It returns
// their sizes, and the length of the rest.
func (s *space) orthogonalize(x vector, basis []vector) (parts []float64, rest float64) {
	parts, sources := make([]float64, len(basis)), append([]vector{x}, basis...)
	// Where much cancels, rounding leaves parts behind, and a second round takes
	// them. Twice is enough (Parlett 1980, "The Symmetric Eigenvalue Problem").
	for round := 0; ; round++ {
		dots, coefficients, along := s.dots(x, sources...), []float64{1}, 0.0
		for _, dot := range dots[1:] {
			coefficients, along = append(coefficients, -dot), math.Hypot(along, dot)
		}
		if rest = math.Sqrt(dots[0]); round == 2 || along <= 16*s.epsilon()*rest {
			return parts, rest
		}
		s.combine([]vector{x}, sources, coefficients...)
		for i := range parts {
			parts[i] += dots[1+i]
		}
	}
}

// randomize makes x a unit vector, with elements of one size if signs is set.
// A stream always gives the same one.
func (s *space) randomize(x vector, stream uint64, signs bool) {
	random, numbers := rand.NewPCG(0x7468616c776567, stream), make([]float32, min(chunk, s.size))
	size := 1 / math.Sqrt(float64(s.size))
	for offset := 0; offset < s.size; offset += chunk {
		part := numbers[:min(chunk, s.size-offset)]
		for i := range part {
			part[i] = float32(int32(random.Uint64()))
			if signs {
				part[i] = float32(math.Copysign(size, float64(part[i])))
			} else {
				part[i] *= 0x1p-31
			}
		}
		s.try(func() error { return s.device.Write(x, offset, dense(part)) })
	}
	s.scale(x, x, inverse(s.norm(x)))
}

// fetch copies a vector from another device.
func (s *space) fetch(from autograd.Device, x vector) {
	done := from == s.device
	if fetcher, ok := s.device.(autograd.Fetcher); ok && !done {
		s.try(func() (err error) {
			done, err = fetcher.Fetch(from, x)
			return err
		})
	}
	if done {
		return
	}
	buffer := make([]float64, min(chunk, s.size))
	for offset := 0; offset < s.size; offset += chunk {
		part := dense(buffer[:min(chunk, s.size-offset)])
		s.try(func() error { return from.Read(x, offset, part) })
		s.try(func() error { return s.device.Write(x, offset, part) })
	}
}

func dense[T float32 | float64](numbers []T) *tensor.Dense {
	return tensor.New(tensor.WithBacking(numbers))
}

// inverse is the factor that takes a length to 1, or leaves nothing as nothing.
func inverse(length float64) float64 {
	if length == 0 {
		return 0
	}
	return 1 / length
}
