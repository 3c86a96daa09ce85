package models

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"thalweg/autograd"
)

// Adjacency multiplies by a graph's D^-1/2 (A + I) D^-1/2, where D holds the row
// sums of A + I (Kipf and Welling, 2017).
//
// Nodes of like degree form a band, whose neighbours are gathered and summed at
// once. A band gathers about as many rows as the graph has nodes, so a product
// needs memory for a few times nodes x width, however many edges there are.
type Adjacency struct {
	starts     []int
	neighbours []int32
	scales     []float64 // D^-1/2

	bands  []*autograd.Value // each [most neighbours + 1, nodes of the band], padded with -1
	places *autograd.Value   // each node's row among the bands' sums
}

// NewAdjacency takes, and keeps, a symmetric matrix without a diagonal in
// compressed sparse rows: node i has neighbours[starts[i]:starts[i+1]].
func NewAdjacency(starts []int, neighbours []int32) *Adjacency {
	nodes := len(starts) - 1
	a := &Adjacency{starts: starts, neighbours: neighbours, scales: make([]float64, nodes)}
	terms := func(node int) int { return len(a.of(node)) + 1 }
	order, places := make([]int, nodes), make([]float64, nodes)
	for node := range nodes {
		order[node], a.scales[node] = node, 1/math.Sqrt(float64(terms(node)))
	}
	slices.SortStableFunc(order, func(i, j int) int { return terms(j) - terms(i) })
	for place, node := range order {
		places[node] = float64(place)
	}
	a.places = autograd.NewTable(autograd.Int, places, nodes)

	const smallBand = 1 << 13 // rows that are not worth dividing
	for len(order) > 0 {
		// A band ends when it is full, or before a node whose rows would be a quarter padding.
		depth, size := terms(order[0]), 1
		for size < len(order) && (size+1)*depth <= max(nodes, smallBand) && 4*terms(order[size]) > 3*depth {
			size++
		}
		a.bands, order = append(a.bands, a.band(order[:size], depth)), order[size:]
	}
	return a
}

// Nodes counts the nodes.
func (a *Adjacency) Nodes() int { return len(a.scales) }

func (a *Adjacency) of(node int) []int32 { return a.neighbours[a.starts[node]:a.starts[node+1]] }

func (a *Adjacency) band(nodes []int, depth int) *autograd.Value {
	index := slices.Repeat([]float64{-1}, depth*len(nodes))
	for i, node := range nodes {
		index[i] = float64(node)
		for k, neighbour := range a.of(node) {
			index[(k+1)*len(nodes)+i] = float64(neighbour)
		}
	}
	return autograd.NewTable(autograd.Int, index, depth, len(nodes))
}

// Times is the matrix times x [nodes, width].
func (a *Adjacency) Times(x *autograd.Value) *autograd.Value {
	scales := autograd.NewTable(autograd.Float, a.scales, a.Nodes(), 1)
	return autograd.Call(neighbourSum{a}, x.Mul(scales))[0].Mul(scales)
}

// neighbourSum multiplies by A + I. That is symmetric, so its gradient gathers too, and nothing scatters.
type neighbourSum struct{ graph *Adjacency }

func (s neighbourSum) Forward(in []*autograd.Value) []*autograd.Value {
	var sums []*autograd.Value
	for _, band := range s.graph.bands {
		depth, nodes, width := band.Dim(0), band.Dim(1), in[0].Dim(1)
		sums = append(sums, in[0].Gather(band).Reshape(depth, nodes*width).Sum(0).Reshape(nodes, width))
	}
	return []*autograd.Value{autograd.Join(0, sums...).Gather(s.graph.places)}
}

func (s neighbourSum) Backward(_, _ []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	return autograd.Call(s, grad)
}

// Smooth is [Adjacency.Times] on the host, for rows of numbers that never change.
// Row gives a node's values, and their columns unless it is dense.
func (a *Adjacency) Smooth(width int, row func(node int) (columns []int32, values []float64)) []float64 {
	out := make([]float64, a.Nodes()*width)
	add := func(to, from int) {
		sum, weight := out[to*width:][:width], a.scales[to]*a.scales[from]
		columns, values := row(from)
		if len(columns) < len(values) {
			floats.AddScaled(sum, weight, values)
		}
		for k, column := range columns {
			sum[column] += weight * values[k]
		}
	}
	for node := range a.Nodes() {
		add(node, node)
		for _, neighbour := range a.of(node) {
			add(node, int(neighbour))
		}
	}
	return out
}
