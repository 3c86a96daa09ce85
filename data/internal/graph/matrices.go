package graph

import (
	"math"
	"slices"

	"thalweg/data/internal/table"
)

// Adjacency returns the symmetric matrix with a 1 for each edge. The direction
// of an edge, its repeats and self-loops do not count.
func Adjacency(nodes int, edges [][2]int32) *table.Matrix {
	starts := make([]int, nodes+1)
	for _, e := range edges {
		if e[0] != e[1] {
			starts[e[0]+1]++
			starts[e[1]+1]++
		}
	}
	for node := range nodes {
		starts[node+1] += starts[node]
	}
	neighbours, next := make([]int32, starts[nodes]), slices.Clone(starts)
	for _, e := range edges {
		if a, b := e[0], e[1]; a != b {
			neighbours[next[a]], neighbours[next[b]] = b, a
			next[a]++
			next[b]++
		}
	}
	m := &table.Matrix{Rows: nodes, Cols: nodes, Starts: make([]int, 1, nodes+1), Indices: neighbours[:0]}
	for node := range nodes {
		row := neighbours[starts[node]:starts[node+1]]
		slices.Sort(row)
		m.Indices = append(m.Indices, slices.Compact(row)...)
		m.Starts = append(m.Starts, len(m.Indices))
	}
	m.Values = slices.Repeat([]float64{1}, len(m.Indices))
	return m
}

// Propagation returns D^-1/2 (A + I) D^-1/2, where D holds the row sums of A + I.
func Propagation(a *table.Matrix) *table.Matrix {
	stored := len(a.Indices) + a.Rows
	m := &table.Matrix{Rows: a.Rows, Cols: a.Cols, Starts: make([]int, 1, a.Rows+1), Indices: make([]int32, 0, stored), Values: make([]float64, 0, stored)}
	degree := func(node int) float64 { return float64(a.Starts[node+1] - a.Starts[node] + 1) }
	for node := range a.Rows {
		neighbours, _ := a.Row(node)
		self, _ := slices.BinarySearch(neighbours, int32(node))
		m.Indices = append(append(append(m.Indices, neighbours[:self]...), int32(node)), neighbours[self:]...)
		for _, other := range m.Indices[m.Starts[node]:] {
			m.Values = append(m.Values, 1/math.Sqrt(degree(node)*degree(int(other))))
		}
		m.Starts = append(m.Starts, len(m.Indices))
	}
	return m
}
