package conformance

import (
	"cmp"
	"math"
	"slices"

	"thalweg/autograd"
)

// bounded is a tensor of balls.
type bounded struct{ centers, radii []float64 }

func exactly(numbers []float64) bounded { return bounded{numbers, make([]float64, len(numbers))} }

func (x bounded) at(i int) ball     { return ball{x.centers[i], x.radii[i]} }
func (x bounded) set(i int, b ball) { x.centers[i], x.radii[i] = b.center, b.radius }

func (x bounded) each(f func(ball) float64) []float64 {
	numbers := make([]float64, len(x.centers))
	for i := range numbers {
		numbers[i] = f(x.at(i))
	}
	return numbers
}

func (x bounded) isExact() bool {
	return !slices.ContainsFunc(x.radii, func(r float64) bool { return r != 0 })
}

func (x bounded) isWhole() bool {
	return x.isExact() && !slices.ContainsFunc(x.centers, func(c float64) bool { return c != math.Floor(c) })
}

func magnitude(b ball) float64 { return math.Abs(b.center) + b.radius }

// expect is what each variable may hold after a program. The interpreter gives
// the centers, one primitive at a time, and places them.
func expect(precision autograd.Precision, assignments []autograd.Assignment, before contents) (map[*autograd.Variable]bounded, error) {
	var roots []*autograd.Value
	for _, a := range assignments {
		roots = append(roots, a.Value)
	}
	roots = autograd.Expand(roots, func(autograd.Definition) bool { return false })
	o := oracle{arithmeticOf(precision), before, map[*autograd.Value]bounded{}}
	for _, v := range autograd.Walk(roots...) {
		o.known[v] = o.bound(v)
	}
	want := map[*autograd.Variable]bounded{}
	for v, numbers := range before {
		want[v] = exactly(slices.Clone(numbers))
	}
	for i, a := range assignments {
		v, err := a.Variable()
		if err = cmp.Or(err, roots[i].Err()); err != nil {
			return nil, err
		}
		for j, place := range places(a.Target) {
			want[v].set(int(place), o.known[roots[i]].at(j))
		}
	}
	return want, nil
}

// places is the offset in its variable of each element of a target.
func places(target *autograd.Value) []float64 {
	if _, ok := target.Op().(autograd.Load); ok {
		return interpret(autograd.Range(target.Size()))
	}
	return interpret(target, places(target.Inputs()[0]))
}

// interpret performs the operation of the valid value v on the given operands.
func interpret(v *autograd.Value, operands ...[]float64) []float64 {
	var tables []*autograd.Value
	for i, x := range v.Inputs() {
		tables = append(tables, autograd.NewTable(x.Kind(), operands[i], x.Shape()...))
	}
	result, _ := autograd.NewInterpreter().Eval(v.With(tables...)) // the shapes are those that v was built on
	return result
}

// oracle carries error bounds through a graph of primitives.
type oracle struct {
	arithmetic
	variables contents
	known     map[*autograd.Value]bounded
}

func (o oracle) bound(v *autograd.Value) bounded {
	var in []bounded
	var centers, radii [][]float64
	for _, x := range v.Inputs() {
		b := o.known[x]
		in, centers = append(in, b), append(centers, b.centers)
		radii = append(radii, either(x.Kind() == autograd.Int, b.centers, b.radii)) // indices steer radii too
	}
	if load, ok := v.Op().(autograd.Load); ok {
		return exactly(o.variables[load.Variable])
	}
	y := exactly(interpret(v, centers...))
	switch op := v.Op().(type) {
	case autograd.Fill, autograd.Table:
		y.radii = y.each(func(b ball) float64 {
			return either(isFloat32(b.center) || math.IsNaN(b.center), 0, o.unit*math.Abs(b.center))
		})
	case autograd.Pointwise:
		for i, center := range y.centers {
			var operands [3]ball
			for j, x := range in {
				operands[j] = x.at(i)
			}
			y.set(i, o.pointwise(op.Func, center, operands[0], operands[1], operands[2]))
		}
		if op.Func == autograd.Equal {
			settleWinners(v, y)
		}
	case autograd.Reduce:
		y.radii = interpret(v, radii...)
		if op.Func == autograd.Add {
			o.roundSums(y, v.Inputs()[0].Size()/v.Size(), interpret(v, in[0].each(magnitude)), in[0].isWhole())
		}
	case autograd.ScatterAdd:
		y.radii = interpret(v, radii...)
		magnitudes := interpret(v, in[0].each(magnitude), centers[1], in[2].each(magnitude))
		o.roundSums(y, len(centers[1])+1, magnitudes, in[0].isWhole() && in[2].isWhole())
	case autograd.Product:
		o.boundProduct(v, y, in[0], in[1])
	default: // views, Concat and Gather only move elements
		if v.Kind() == autograd.Float && slices.ContainsFunc(in, func(x bounded) bool { return !x.isExact() }) {
			y.radii = interpret(v, radii...)
		}
	}
	return y
}

// roundSums adds to y the roundings of sums of n terms, given the sums of their magnitudes.
func (o oracle) roundSums(y bounded, n int, magnitudes []float64, whole bool) {
	relative := o.sumError(n)
	for i, total := range magnitudes {
		b := y.at(i)
		if isFinite(b.center) && (!whole || total > 1<<24) {
			b.radius += relative * total
		}
		y.set(i, o.inRange(b))
	}
}

func (o oracle) boundProduct(v *autograd.Value, y, a, b bounded) {
	narrowed := func(x ball) float64 { return o.narrowed(x).radius }
	a.radii, b.radii = a.each(narrowed), b.each(narrowed)
	aSizes, bSizes := a.each(magnitude), b.each(magnitude)
	inherit := func(left, right []float64) {
		for i, radius := range interpret(v, left, right) {
			y.radii[i] += radius
		}
	}
	if !a.isExact() {
		inherit(a.radii, bSizes)
	}
	if !b.isExact() {
		inherit(aSizes, b.radii)
	}
	terms := v.Inputs()[0].Dim(-1)
	if _, ok := v.Op().(autograd.MatMul); !ok { // all that meet one feature: the filter's taps, or the positions
		terms = v.Inputs()[1].Size() / v.Dim(-1)
	}
	o.roundSums(y, terms, interpret(v, aSizes, bSizes), a.isWhole() && b.isWhole())
}

// settleWinners sharpens y if v is x == max(x). An element that alone could be
// the maximum must equal it, however x was rounded.
func settleWinners(v *autograd.Value, y bounded) {
	x, stretched := v.Inputs()[0], v.Inputs()[1]
	if _, ok := stretched.Op().(autograd.Broadcast); !ok {
		return
	}
	top := stretched.Inputs()[0]
	reduce, ok := top.Op().(autograd.Reduce)
	if !ok || reduce.Func != autograd.Max || top.Inputs()[0] != x {
		return
	}
	for i, candidates := range interpret(stretched, interpret(x.Sum(reduce.Axes...), y.radii)) {
		if candidates == 1 && y.centers[i] == 1 {
			y.radii[i] = 0
		}
	}
}
