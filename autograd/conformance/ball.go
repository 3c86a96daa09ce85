package conformance

import (
	"math"

	"thalweg/autograd"
)

// ball is the results that a device may give for one element: those within
// radius of the interpreter's. An infinite radius allows anything.
type ball struct{ center, radius float64 }

var unbounded = math.Inf(1)

func (b ball) holds(x float64) bool {
	return b.radius == unbounded || x == b.center || bothNaN(x, b.center) || math.Abs(x-b.center) <= b.radius
}

// meets reports whether roundings could order two numbers either way.
func (b ball) meets(c ball) bool {
	slack := b.radius + c.radius
	return slack == unbounded || slack > 0 && math.Abs(b.center-c.center) <= slack
}

// arithmetic describes how a precision rounds.
type arithmetic struct {
	unit              float64 // the relative error of one rounding
	smallest, largest float64 // normal numbers
	precision         autograd.Precision
}

func arithmeticOf(precision autograd.Precision) arithmetic {
	if precision == autograd.F64 {
		// Twice the unit roundoff, since the interpreter rounds as much as the device.
		return arithmetic{unit: 0x1p-52, smallest: 0x1p-1022, largest: math.MaxFloat64}
	}
	return arithmetic{unit: 0x1p-24, smallest: 0x1p-126, largest: math.MaxFloat32, precision: precision}
}

func isFloat32(x float64) bool { return float64(float32(x)) == x }
func isFinite(x float64) bool  { return math.Abs(x) <= math.MaxFloat64 }

// toBF16 rounds a finite number to 8 significant bits, ties to even.
func toBF16(x float64) float64 {
	const dropped = 53 - 8
	bits := math.Float64bits(x)
	bits += 1<<(dropped-1) - 1 + bits>>dropped&1
	return math.Float64frombits(bits >> dropped << dropped)
}

// inRange allows for overflow, and for flushing to zero.
func (m arithmetic) inRange(b ball) ball {
	switch size := math.Abs(b.center); {
	case math.IsNaN(b.radius):
		b.radius = unbounded
	case !isFinite(b.center):
	case size-b.radius > m.largest:
		b = ball{math.Copysign(math.Inf(1), b.center), 0}
	case size+b.radius > m.largest:
		b.radius = unbounded
	case size < m.smallest && size+b.radius > 0:
		b.radius += m.smallest
	}
	return b
}

// narrowed allows for a rounding to 16 bits, and for none.
func (m arithmetic) narrowed(b ball) ball {
	const smallestF16, largestF16 = 0x1p-14, 65504
	size, inexact := math.Abs(b.center)+b.radius, b.radius > 0 || toBF16(b.center) != b.center
	switch half := m.precision == autograd.F16; {
	case !m.precision.Narrows() || !isFinite(b.center):
	case half && size > largestF16:
		b.radius = unbounded
	case half && (inexact || 0 < size && size < smallestF16):
		b.radius += 0x1p-11 * max(size, smallestF16)
	case inexact:
		b.radius += 0x1p-8 * size
	}
	return b
}

// pointwise bounds f(a, b, c), whose exact result is y.
func (m arithmetic) pointwise(f autograd.Func, y float64, a, b, c ball) ball {
	if f == autograd.Narrow {
		return m.inRange(m.narrowed(a))
	}
	inherited := 0.0
	if a.radius+b.radius+c.radius > 0 {
		inherited = spread(f, y, a, b, c)
	}
	if !isFinite(y) {
		return m.inRange(ball{y, inherited})
	}
	roundings, size := 0.0, math.Abs(y)
	switch f {
	case autograd.Add, autograd.Sub, autograd.Mul:
		if inherited > 0 || !isFloat32(y) || !isFloat32(a.center) || !isFloat32(b.center) {
			roundings = 2
		}
		if f != autograd.Mul { // a device may add this term into a longer sum
			size = max(size, math.Abs(a.center), math.Abs(b.center))
		}
	case autograd.Div, autograd.Sqrt:
		roundings = 4
	case autograd.Exp, autograd.Log, autograd.Tanh:
		roundings = 16
	}
	return m.inRange(ball{y, inherited + roundings*m.unit*(size+inherited)})
}

// spread is how far f can move from y as its operands move within their balls.
// NaN stands for no bound.
func spread(f autograd.Func, y float64, a, b, c ball) float64 {
	aSize, bSize := math.Abs(a.center), math.Abs(b.center)
	switch f {
	case autograd.Add, autograd.Sub:
		if !isFinite(y) && isFinite(a.radius+b.radius) {
			return 0
		}
		return a.radius + b.radius
	case autograd.Mul:
		return aSize*b.radius + bSize*a.radius + a.radius*b.radius
	case autograd.Div:
		return (a.radius + math.Abs(y)*b.radius) / max(0, bSize-b.radius)
	case autograd.Max, autograd.Min:
		if a.meets(b) {
			return max(a.radius, b.radius)
		}
		return either(y == a.center, a.radius, b.radius)
	case autograd.Less, autograd.Equal:
		return either(a.meets(b), 1.0, 0)
	case autograd.Hash:
		return unbounded
	case autograd.Floor:
		return math.Floor(a.center+a.radius) - math.Floor(a.center-a.radius)
	case autograd.Sqrt:
		return a.radius / (y + math.Sqrt(a.center-a.radius))
	case autograd.Exp:
		return y * math.Expm1(a.radius)
	case autograd.Log:
		return -math.Log1p(-a.radius / a.center)
	case autograd.Tanh:
		steepest := math.Cosh(max(0, aSize-a.radius))
		return a.radius / (steepest * steepest)
	case autograd.Select:
		if a.meets(ball{}) {
			return math.Abs(b.center-c.center) + max(b.radius, c.radius)
		}
		return either(a.center != 0, b.radius, c.radius)
	default: // Neg, Abs and Detach
		return a.radius
	}
}

// sumError is the error of a sum of n products, relative to the sum of their
// magnitudes. The worst case grows as n, but roundings of both signs cancel.
func (m arithmetic) sumError(n int) float64 {
	return m.unit * min(float64(n+1), 8*math.Sqrt(float64(n)))
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
