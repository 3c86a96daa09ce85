package cpu

import (
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

// Images have their channels last, so the pixels under one row of a filter are
// adjacent in memory. Both products read them where they lie, and no matrix of
// patches is ever built.

// convolution multiplies each image's patches by the filters. A row of the
// result's pixels is a panel of the left factor, and a row of the filter is a
// segment of the sum.
func (c *compiler) convolution(step *plan.Fused) {
	conv := step.Product
	filters, across, size := conv.Filters, conv.Features[2], c.factorType().Bytes()
	strides, taps := conv.A.Shape.Strides(), filters[1]*filters[2]
	p := &product{m: conv.Features[1] * across, k: filters[0] * taps, n: filters[3], tileRows: c.tileRows(across, filters[3])}
	p.left = factor{
		place: c.locate(conv.A), matrices: autograd.Offsets(conv.A.Shape[:1], []int{strides[0] * size}, 0), width: across,
		panel: conv.Stride * strides[1] * size, across: conv.Stride * strides[2] * size, perStep: c.float.Bytes(),
	}
	p.right = c.pack(newSource(regrouped(conv.B, filters[0], taps, p.n), 1, 2), c.generator.PanelWidth())
	whole := kernel.Tile{Depth: taps, Segments: filters[0], ASegment: strides[1] * size}
	if whole.Segments > 1 {
		whole.BSegment = p.right.matrices[1]
	}
	p.pieces, p.right.matrices = []piece{{Tile: whole}}, make([]int, len(p.left.matrices))
	c.multiply(p, step, step.String(), plan.FLOPs(step))
}

// regrouped gives a dense view another shape.
func regrouped(v plan.View, shape ...int) plan.View {
	v.Shape, v.Strides = shape, autograd.Shape(shape).Strides()
	return v
}

// tileRows is the greatest height of a tile, or a little less if that divides the rows.
func (c *compiler) tileRows(rows, cols int) int {
	most := kernel.TileRows
	if 2*cols <= c.generator.PanelWidth() {
		most *= 2
	}
	for height := most; 3*height >= 2*most; height-- {
		if rows%height == 0 {
			return height
		}
	}
	return most
}

// maxImageGroups bounds the partial sums of a filter gradient.
const maxImageGroups = 16

// filterGradient sums over positions. The result is small and the sum long, so
// groups of images are multiplied apart, and a second stage adds them up.
func (c *compiler) filterGradient(step *plan.Fused) {
	conv, unit := step.Product, c.float.Bytes()
	filters, down, across := conv.Filters, conv.Features[1], conv.Features[2]
	images, strides := c.layered(conv.A), conv.A.Shape.Strides()
	layers := len(images.matrices)
	groups := min(layers, maxImageGroups)
	for layers%groups != 0 {
		groups--
	}
	p := &product{m: filters[:3].Size(), k: conv.Features[:3].Size() / groups, n: filters[3]}
	p.tileRows = c.tileRows(filters[1]*filters[2], p.n)
	p.left = factor{
		place: images.place, width: filters[1] * filters[2],
		panel: strides[1] * unit, across: unit, perStep: conv.Stride * strides[2] * unit,
	}
	features := c.featurePanels(conv.B)
	p.right, p.right.matrices = features, nil
	for group := range groups {
		first := group * layers / groups
		p.left.matrices, p.right.matrices = append(p.left.matrices, images.matrices[first]), append(p.right.matrices, features.matrices[first])
	}
	row := kernel.Tile{
		Depth: across * kernel.PerStep(c.factorType()), ASegment: conv.Stride * p.left.panel, BSegment: across * p.right.perStep,
	}
	rows := ceilDiv(down, ceilDiv(down*row.BSegment, pieceBytes))
	for layer := range layers / groups {
		for top := 0; top < down; top += rows {
			row.Segments = min(rows, down-top)
			row.Ahead = row.Segments * row.BSegment
			p.pieces = append(p.pieces, piece{
				left: images.matrices[layer] + top*row.ASegment, right: features.matrices[layer] + top*row.BSegment, Tile: row,
			})
		}
	}

	partials := plan.View{Buffer: &plan.Buffer{Type: c.float, Size: groups * p.m * p.n}}
	c.places[partials.Buffer] = c.temporary(partials.Buffer.Size * unit)
	c.multiply(p, &plan.Fused{
		Rows: autograd.Shape{groups * p.m}, Cols: p.n, Product: conv,
		Terms:   []plan.Term{{Kind: plan.Result, Varies: plan.PerElement}},
		Outputs: []plan.Output{{View: regrouped(partials, groups*p.m, p.n)}},
	}, step.String(), plan.FLOPs(step))
	c.formula(afterSum(step, regrouped(partials, p.m, p.n), groups))
}

// featurePanels is the right factor of a filter gradient. A narrow tile would use
// one cache line of each pixel, and so only a few of L1's sets: it gets a packed copy.
func (c *compiler) featurePanels(features plan.View) factor {
	width, unit, channels := c.generator.PanelWidth(), c.float.Bytes(), features.Shape[3]
	if c.options.InstructionSet.narrow() && channels > width {
		return c.pack(newSource(regrouped(features, features.Shape[0], features.Shape[1:3].Size(), channels), 1, 2), width)
	}
	f := c.layered(features)
	return factor{f.place, f.matrices, width, width * unit, unit, channels * unit}
}

// layered is images as a filter gradient reads them. In BF16 a step takes two
// elements, and those are the same pixel of two images: interleaving them keeps
// every pixel's neighbours where they were. The matrices are the images, or the pairs.
func (c *compiler) layered(images plan.View) factor {
	count, size := images.Shape[0], images.Shape[1:].Size()
	if c.factorType() != plan.BF16 {
		return c.inPlace(newSource(regrouped(images, count, 1, size), 1, 2), size)
	}
	if count%2 == 1 { // add an image of zeros
		even := regrouped(plan.View{Buffer: &plan.Buffer{Type: images.Buffer.Type}}, count*size)
		c.places[even.Buffer] = c.temporary((count + 1) * size * images.Buffer.Type.Bytes())
		c.copy(&plan.Copy{To: even, From: regrouped(images, count*size)})
		zero := plan.View{Buffer: &plan.Buffer{Type: images.Buffer.Type, Size: 1, Numbers: []float64{0}}, Shape: []int{size}, Strides: []int{0}}
		c.copy(&plan.Copy{To: plan.View{Buffer: even.Buffer, Offset: count * size, Shape: zero.Shape, Strides: []int{1}}, From: zero})
		images, count = even, count+1
	}
	return c.pack(newSource(regrouped(images, count/2, 2, size), 1, 2), c.generator.PanelWidth())
}

// afterSum is a step's epilogue alone, with the product read as the sum of
// parts that follow one another from first on.
func afterSum(step *plan.Fused, first plan.View, parts int) *plan.Fused {
	after := &plan.Fused{Rows: step.Rows, Cols: step.Cols, Inputs: slices.Clone(step.Inputs), Outputs: slices.Clone(step.Outputs)}
	add := func(term plan.Term) int {
		after.Terms = append(after.Terms, term)
		return len(after.Terms) - 1
	}
	moved := make([]int, len(step.Terms))
	for i, term := range step.Terms {
		if term.Kind != plan.Result {
			term.Args = slices.Clone(term.Args)
			for j, arg := range term.Args {
				term.Args[j] = moved[arg]
			}
			moved[i] = add(term)
			continue
		}
		for part := range parts {
			loaded := add(plan.Term{Kind: plan.Input, Varies: plan.PerElement, Input: len(after.Inputs)})
			after.Inputs, first.Offset = append(after.Inputs, first), first.Offset+first.Shape.Size()
			if part > 0 {
				loaded = add(plan.Term{Kind: plan.Apply, Varies: plan.PerElement, Func: autograd.Add, Args: []int{moved[i], loaded}})
			}
			moved[i] = loaded
		}
	}
	for i, out := range after.Outputs {
		after.Outputs[i].Term = moved[out.Term]
	}
	return after
}
