// Package synthetic generates the demo's images, tables and graphs.
//
// Stored runs resume only on the same numbers, so those must be equal on every
// machine: they come from integer arithmetic, with one exact division at the end.
package synthetic

import (
	"bytes"
	_ "embed"
	"fmt"

	"thalweg/data/internal/order"
	"thalweg/internal/safetensors"
)

type random struct{ seed, drawn uint64 }

// between returns an integer from low to high, both included.
func (r *random) between(low, high int) int {
	r.drawn++
	return low + int(order.Mix(r.seed, r.drawn)%uint64(high-low+1))
}

// unit stands for 1 in the integers from which features are made.
const unit = 1 << 10

// normal returns a nearly normal number with a deviation of one unit.
func (r *random) normal() int {
	return r.between(-unit, unit) + r.between(-unit, unit) + r.between(-unit, unit)
}

// Side is the height and width of an image, which has three channels.
const Side = 32

// Figures names the classes of the images.
func Figures() []string { return []string{"cross", "disc", "frame", "ring", "stripes", "triangle"} }

// covers reports whether a figure of radius r around the origin covers a pixel.
func covers(figure, x, y, r int) bool {
	ax, ay := max(x, -x), max(y, -y)
	if max(ax, ay) > r {
		return false
	}
	switch squared := x*x + y*y; figure {
	case 0:
		return min(ax, ay) <= 1
	case 1:
		return squared <= r*r
	case 2:
		return max(ax, ay) > r-2
	case 3:
		return squared <= r*r && squared > (r-3)*(r-3)
	case 4:
		return (y+r)/2%2 == 0
	}
	return 2*ax <= y+r
}

// Images returns n noisy images, channels last, each of one figure that varies
// in place, size and colour. Mirroring an image keeps its class.
func Images(seed uint64, n int) (pixels []byte, labels []int32) {
	rng := random{seed: seed}
	pixels, labels = make([]byte, 0, n*Side*Side*3), make([]int32, n)
	for i := range labels {
		figure, radius := i%len(Figures()), rng.between(6, 11)
		cx, cy := rng.between(11, Side-12), rng.between(11, Side-12)
		var ground, ink [3]int
		for c := range ground {
			ground[c] = rng.between(40, 130)
			ink[c] = ground[c] + rng.between(15, 85)
		}
		for p := range Side * Side {
			colour := ground
			if covers(figure, p%Side-cx, p/Side-cy, radius) {
				colour = ink
			}
			noise := rng.between(0, 1<<18-1)
			for c, v := range colour {
				pixels = append(pixels, byte(v+noise>>(6*c)&63-32))
			}
		}
		labels[i] = int32(figure)
	}
	return pixels, labels
}

// Features is the width of the table.
const Features = 16

// Table returns n rows of nearly normal features, and labels 0 or 1. The label
// is the sign of a linear term, a product of two features and noise, so a linear
// model gets most rows right and a network more.
func Table(seed uint64, n int) (values []float64, labels []int32) {
	rng := random{seed: seed}
	weights := [Features]int{4, -3, 3, -2, 2, -1, 1, 1}
	values, labels = make([]float64, 0, n*Features), make([]int32, n)
	for i := range labels {
		var x [Features]int
		score := rng.normal()
		for j := range x {
			x[j] = rng.normal()
			score += weights[j] * x[j]
			values = append(values, float64(x[j])/unit)
		}
		if score+5*x[0]*x[8]/unit > 0 {
			labels[i] = 1
		}
	}
	return values, labels
}

//go:embed tanh.safetensors
var tanhFile []byte

// Tanh returns one array of the tanh network's problem, which was drawn once
// from a seed: "x", "y", "init.w1" or "init.w2".
func Tanh(name string) ([]float64, error) {
	file, err := safetensors.NewFile(bytes.NewReader(tanhFile), int64(len(tanhFile)), "the built-in arrays")
	if err != nil {
		return nil, fmt.Errorf("demo: %w", err)
	}
	array, err := file.Read(name)
	if err != nil {
		return nil, fmt.Errorf("demo: %w", err)
	}
	return array.Float64s(), nil
}
