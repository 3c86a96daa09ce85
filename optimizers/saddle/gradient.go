package saddle

import (
	"slices"

	"thalweg/autograd"
)

// Gradients assigns to each of into the gradient of a loss by the vector at the
// same place in points. One backward pass serves them all.
func Gradients(loss *autograd.Value, points, into []*autograd.Variable) (all []autograd.Assignment) {
	graph := autograd.Walk(loss)
	var wrt []*autograd.Value
	tilings := make([][]tile, len(points))
	for i, point := range points {
		tilings[i] = tiles(graph, point.Value())
		for _, t := range tilings[i] {
			wrt = append(wrt, t.reads...)
		}
	}
	gradients := autograd.Grad(loss, wrt...)
	for i, tiling := range tilings {
		for _, t := range tiling {
			sum := gradients[0]
			for _, g := range gradients[1:len(t.reads)] {
				sum = sum.Add(g)
			}
			gradients = gradients[len(t.reads):]
			all = append(all, into[i].Value().Slice(0, t.start, t.end).Assign(sum))
		}
	}
	return all
}

// tile is a stretch of a vector, and the values that stand for it in a graph.
type tile struct {
	start, end int
	reads      []*autograd.Value
}

// tiles cuts a vector where the graph does. The gradient by a whole vector would
// pad each tensor's share to full length, and add those up. The vector stays
// whole if the graph reads it in any other way than by disjoint slices.
func tiles(graph []*autograd.Value, vector *autograd.Value) (all []tile) {
	whole := []tile{{0, vector.Size(), []*autograd.Value{vector}}}
	var reads []tile
	for _, v := range graph {
		if slices.Contains(v.Inputs(), vector) {
			slice, ok := v.Op().(autograd.Slice)
			if !ok {
				return whole
			}
			reads = append(reads, tile{slice.Start, slice.Start + v.Size(), []*autograd.Value{v}})
		}
	}
	slices.SortStableFunc(reads, func(a, b tile) int { return a.start - b.start })
	end := 0
	unread := func(until int) {
		if end < until { // a value that the graph lacks has gradient 0
			all = append(all, tile{end, until, []*autograd.Value{vector.Slice(0, end, until)}})
		}
	}
	for _, r := range reads {
		switch last := len(all) - 1; {
		case r.start >= end:
			unread(r.start)
			all, end = append(all, r), r.end
		case r.start == all[last].start && r.end == end:
			all[last].reads = append(all[last].reads, r.reads...)
		default:
			return whole
		}
	}
	unread(vector.Size())
	return all
}
