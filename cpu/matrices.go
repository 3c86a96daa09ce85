package cpu

import (
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

const (
	// inPlaceBytes is how far a right factor may spread and still be read unpacked.
	inPlaceBytes = 32 << 10
	// With so few rows on the left that packing would cost more than it saves, it may fill L2.
	fewRows, fewRowsBytes = 3 * kernel.TileRows, 256 << 10
)

func (c *compiler) matrices(step *plan.Fused) {
	p := &product{tileRows: kernel.TileRows}
	_, p.m, p.k, p.n = step.Product.Sizes()
	p.left, p.right = c.leftFactor(step.Product.A), c.rightFactor(step.Product.B, p.m)

	t := c.factorType()
	perStep := kernel.PerStep(t)
	depth := roundUp(ceilDiv(p.k, ceilDiv(p.k*p.right.width*t.Bytes(), pieceBytes)), 8)
	// Panels follow one another in memory if they are packed. Those of attention are in cache already.
	prefetch := c.windows == nil && p.m > p.tileRows && p.right.panel == ceilDiv(p.k, perStep)*p.right.perStep
	for first := 0; first < p.k; first += depth {
		piece := piece{left: first / perStep * p.left.perStep, right: first / perStep * p.right.perStep}
		piece.Depth, piece.Segments = min(depth, p.k-first), 1
		if prefetch {
			piece.Ahead = ceilDiv(piece.Depth, perStep) * p.right.perStep
		}
		p.pieces = append(p.pieces, piece)
	}
	c.multiply(p, step, step.String(), plan.FLOPs(step))
}

// leftFactor is read in place, as one panel, if the sum runs along its rows.
func (c *compiler) leftFactor(a plan.View) factor {
	rank := len(a.Shape)
	s := newSource(a, rank-1, rank-2)
	if a.Buffer.Type == c.factorType() && s.depthStride == 1 {
		return c.inPlace(s, s.across)
	}
	return c.pack(s, c.options.InstructionSet.blocking().panel)
}

func (c *compiler) rightFactor(b plan.View, rows int) factor {
	rank := len(b.Shape)
	s := newSource(b, rank-2, rank-1)
	limit := inPlaceBytes
	if rows <= fewRows && b.Buffer.Variable == nil { // a variable is packed once for many runs
		limit = fewRowsBytes
	}
	if t := c.factorType(); t != plan.BF16 && s.acrossStride == 1 && s.depthStride >= s.across && s.depth*s.depthStride*t.Bytes() <= limit {
		return c.inPlace(s, c.generator.PanelWidth())
	}
	return c.pack(s, c.generator.PanelWidth())
}
