package models

import (
	"hash/fnv"
	"math"
	"math/rand/v2"
	"sync"

	"gorgonia.org/tensor"
)

// quantiles cuts the standard normal distribution into equal shares. Looking 16
// random bits up here is several times faster than an exact draw.
var quantiles = sync.OnceValue(func() *[1 << 16]float32 {
	var table [1 << 16]float32
	for i := range table {
		table[i] = float32(math.Sqrt2 * math.Erfinv((2*float64(i)+1)/float64(len(table))-1))
	}
	return &table
})

// sourceFor is a stream of its own for each seed and name.
func sourceFor(seed uint64, name string) *rand.PCG {
	stream := fnv.New64a()
	stream.Write([]byte(name))
	return rand.NewPCG(seed, stream.Sum64())
}

// fillLikePyTorch is the default of PyTorch's linear layers and convolutions,
// for weights and biases alike: uniform within 1/sqrt(inputs) of 0.
func fillLikePyTorch(dst *tensor.Dense, inputs int, seed uint64, name string) {
	random, bound, wide := rand.New(sourceFor(seed, name)), float32(1/math.Sqrt(float64(inputs))), dst.Dtype() == tensor.Float64
	for i := range dst.Size() {
		if x := bound * (2*random.Float32() - 1); wide {
			dst.SetF64(i, float64(x))
		} else {
			dst.SetF32(i, x)
		}
	}
}

// fillNormal draws from a normal distribution. Both precisions get the same numbers.
func fillNormal(dst *tensor.Dense, mean, deviation float64, seed uint64, name string) {
	source := sourceFor(seed, name)
	if dst.Dtype() == tensor.Float64 {
		drawNormal(dst.Float64s(), float32(mean), float32(deviation), source)
	} else {
		drawNormal(dst.Float32s(), float32(mean), float32(deviation), source)
	}
}

func drawNormal[T float32 | float64](dst []T, mean, deviation float32, source *rand.PCG) {
	table := quantiles()
	var bits uint64
	for i := range dst {
		if i%4 == 0 {
			bits = source.Uint64()
		}
		dst[i] = T(mean + float32(deviation*table[uint16(bits)]))
		bits >>= 16
	}
}
