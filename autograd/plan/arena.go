package plan

import (
	"cmp"
	"slices"
)

// Alignment of each buffer in the arena, in bytes. It is what cuBLASLt asks
// for, and a multiple of any cache line.
const Alignment = 256

// life is the steps during which a buffer holds something, both ends included.
type life struct {
	*Buffer
	first, last int
}

func (l *life) bytes() int { return (l.Size*l.Type.Bytes() + Alignment - 1) / Alignment * Alignment }

// LayOut gives each temporary buffer its offset, and returns the arena's size.
// A back end that adds or reorders steps calls it again on steps of its own.
// The largest go first, each into the lowest gap that is free for all its life.
func LayOut[S Step](steps []S) (size int) {
	lives := livesOf(steps)
	slices.SortStableFunc(lives, func(a, b *life) int { return cmp.Compare(b.bytes(), a.bytes()) })
	var placed []*life // by ascending offset
	for _, l := range lives {
		l.Offset = 0
		for _, other := range placed {
			if other.first > l.last || other.last < l.first {
				continue
			}
			if other.Offset >= l.Offset+l.bytes() {
				break
			}
			l.Offset = max(l.Offset, other.Offset+other.bytes())
		}
		at, _ := slices.BinarySearchFunc(placed, l, func(a, b *life) int { return cmp.Compare(a.Offset, b.Offset) })
		placed, size = slices.Insert(placed, at, l), max(size, l.Offset+l.bytes())
	}
	return size
}

func livesOf[S Step](steps []S) (lives []*life) {
	byBuffer := map[*Buffer]*life{}
	for i, step := range steps {
		for _, view := range slices.Concat(step.Reads(), step.Writes()) {
			if !view.Buffer.Temporary() {
				continue
			}
			if byBuffer[view.Buffer] == nil {
				byBuffer[view.Buffer] = &life{Buffer: view.Buffer, first: i}
				lives = append(lives, byBuffer[view.Buffer])
			}
			byBuffer[view.Buffer].last = i
		}
	}
	return lives
}
