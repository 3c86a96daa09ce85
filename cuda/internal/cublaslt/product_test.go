package cublaslt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"thalweg/cuda/internal/driver"
	"thalweg/cuda/internal/driver/drivertest"
)

var check = drivertest.Check

func open(t *testing.T, ordinal int) (*drivertest.Rig, *Handle) {
	r := drivertest.Open(t, ordinal)
	h, err := Open(r.Context)
	check(t, err)
	t.Cleanup(func() { check(t, h.Close()) })
	return r, h
}

// encode stores small whole numbers, which every type holds exactly.
func encode(element Type, numbers []int) (data []byte) {
	for _, n := range numbers {
		bits := math.Float32bits(float32(n))
		switch {
		case element == Float64:
			data = binary.LittleEndian.AppendUint64(data, math.Float64bits(float64(n)))
		case element == Float32:
			data = binary.LittleEndian.AppendUint32(data, bits)
		case element == BFloat16 || n == 0:
			data = binary.LittleEndian.AppendUint16(data, uint16(bits>>16))
		default:
			data = binary.LittleEndian.AppendUint16(data, uint16(bits>>31<<15|(bits<<1>>14-(127-15)<<10)))
		}
	}
	return data
}

// An operand is a batch of matrices with padding in it.
type operand struct {
	Matrix
	numbers []int
}

func drawOperand(t *rapid.T, batch, rows, columns int, transposed bool) operand {
	if transposed {
		rows, columns = columns, rows
	}
	m := Matrix{Transposed: transposed, Stride: columns + rapid.IntRange(0, 3).Draw(t, "padding"), Alignment: bestAlignment}
	m.BatchStride = rows*m.Stride + rapid.IntRange(0, 3).Draw(t, "gap")
	return operand{m, rapid.SliceOfN(rapid.IntRange(1, 3), batch*m.BatchStride, batch*m.BatchStride).Draw(t, "numbers")}
}

func (o operand) at(matrix, row, column int) *int {
	if o.Transposed {
		row, column = column, row
	}
	return &o.numbers[matrix*o.BatchStride+row*o.Stride+column]
}

func TestProducts(t *testing.T) {
	r, h := open(t, drivertest.Devices(t)[0].Ordinal)
	pairs := [][2]Type{{Float32, Float32}, {Float64, Float64}, {Float16, Float16}, {Float16, Float32}}
	if r.Info().Capability >= 80 {
		pairs = append(pairs, [2]Type{BFloat16, BFloat16}, [2]Type{BFloat16, Float32})
	}
	rapid.Check(t, func(rt *rapid.T) {
		size, pair := rapid.IntRange(1, 9), rapid.SampledFrom(pairs).Draw(rt, "types")
		p := Problem{M: size.Draw(rt, "m"), N: size.Draw(rt, "n"), K: size.Draw(rt, "k"), Batch: rapid.IntRange(1, 3).Draw(rt, "batch"), Input: pair[0], Output: pair[1]}
		a := drawOperand(rt, p.Batch, p.M, p.K, rapid.Bool().Draw(rt, "flip a"))
		b := drawOperand(rt, p.Batch, p.K, p.N, rapid.Bool().Draw(rt, "flip b"))
		d, bias := drawOperand(rt, p.Batch, p.M, p.N, false), drawOperand(rt, 1, 1, p.N, false)
		p.A, p.B, p.D, p.Bias = a.Matrix, b.Matrix, d.Matrix, p.Batch == 1 && rapid.Bool().Draw(rt, "bias")
		product, err := h.Prepare(p)
		if errors.Is(err, ErrUnsupported) && !r.Info().Simulated {
			rt.Skip(err)
		}
		check(t, err)

		put := func(element Type, o operand) driver.Pointer { return drivertest.Put(r, encode(element, o.numbers)) }
		beta := rapid.IntRange(-1, 0).Draw(rt, "beta")
		o := Operands{A: put(p.Input, a), B: put(p.Input, b), D: put(p.Output, d), Alpha: 2, Beta: float64(beta)}
		if o.C = o.D; p.Bias {
			o.Bias = put(p.Output, bias)
		} else {
			clear(bias.numbers)
		}
		graph, err := r.Stream.Capture(func() error { return product.Run(r.Stream, o) })
		check(t, err)
		check(t, r.Stream.Run(graph))

		for i := range p.Batch * p.M * p.N {
			matrix, m, n := i/p.N/p.M, i/p.N%p.M, i%p.N
			sum := beta**d.at(matrix, m, n) + bias.numbers[n]
			for k := range p.K {
				sum += 2 * *a.at(matrix, m, k) * *b.at(matrix, k, n)
			}
			*d.at(matrix, m, n) = sum
		}
		want := encode(p.Output, d.numbers)
		if got := drivertest.Get[byte](r, o.D, len(want)); !bytes.Equal(got, want) {
			rt.Errorf("%+v:\ngot  %x\nwant %x", p, got, want)
		}
	})
}

func square(element Type, alignment int) Problem {
	m := Matrix{Stride: 8, Alignment: alignment}
	return Problem{M: 8, N: 8, K: 8, Batch: 1, Input: element, Output: element, A: m, B: m, D: m}
}

func TestRefusals(t *testing.T) {
	r, h := open(t, drivertest.Host(t, "sm_75"))
	overlapping := square(Float32, 16)
	overlapping.A.Stride = 4
	for _, p := range []Problem{square(BFloat16, 16), overlapping} {
		if _, err := h.Prepare(p); !errors.Is(err, ErrUnsupported) {
			t.Errorf("%+v: %v", p, err)
		}
	}
	product, err := h.Prepare(square(Float32, 16))
	check(t, err)
	x, y := drivertest.Put(r, make([]float32, 68)), drivertest.Put(r, make([]float32, 64))
	check(t, product.Run(r.Stream, Operands{A: x, B: x + 16, D: y}))
	for name, o := range map[string]Operands{"misaligned": {A: x + 4, B: x, D: y}, "past the end": {A: x + 32, B: x, D: y}, "in place": {A: x, B: y, D: y}} {
		if product.Run(r.Stream, o) == nil {
			t.Errorf("%s was taken", name)
		}
	}
}

func TestChoicesCarryOverToTheSameCard(t *testing.T) {
	_, first := open(t, drivertest.Host(t, "sm_80"))
	p := square(Float32, 16)
	product, err := first.Prepare(p)
	check(t, err)
	marked, damaged := product.algorithm, algorithm{}
	marked[7] = 7 // the stand-in ignores this word
	for _, c := range []struct {
		device       string
		stored, want algorithm
	}{{"sm_80", marked, marked}, {"sm_80", damaged, product.algorithm}, {"sm_75", marked, product.algorithm}} {
		first.choices.put(p, c.stored)
		_, second := open(t, drivertest.Host(t, c.device))
		check(t, second.Restore(first.Algorithms()))
		again, err := second.Prepare(p)
		check(t, err)
		if again.algorithm != c.want {
			t.Errorf("%s took %v after %v", c.device, again.algorithm, c.stored)
		}
	}
	for _, text := range []string{"{", fmt.Sprintf(`{"format": %d}`, storedFormat+1)} {
		if first.Restore([]byte(text)) == nil {
			t.Errorf("%s was taken", text)
		}
	}
}
