package schedule

import (
	"fmt"

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

// tiled is a product for our own kernels. Each operand has three groups of
// axes, which give an element's offset: batch, row and column.
type tiled struct {
	sum
	a, b         plan.View
	aAxes, bAxes [3]plan.View
	// For tensor cores, which need B's rows to be runs:
	tensorCores    bool
	aDown          bool // A's runs go down its columns
	aWidth, bWidth int  // the elements that can be loaded at once
}

// The sides of the tiles in plain.cuh and convolution.cuh.
const (
	plainTile, plainDepth   = 64, 16
	tensorRows, tensorDepth = 128, 32
	tilePadding             = 8
)

// convolution is a product of patches that are never stored: an element's
// offset is that of its position plus that of its tap.
func (b *builder) convolution(step *plan.Fused, s sum) bool {
	p := step.Product
	images, other := b.narrowed(p.A), b.narrowed(p.B)
	pixels, channels, features := p.A.Shape.Strides(), p.Filters[2], p.Filters[3]
	positions := plan.View{Shape: p.Features[:3], Strides: []int{pixels[0], p.Stride * pixels[1], p.Stride * pixels[2]}}
	taps := plan.View{Shape: autograd.Shape{p.Filters[0], p.Filters[1] * channels}, Strides: []int{pixels[1], 1}}
	matrix := shaped(other, other.Shape.Size()/features, features)
	t := tiled{
		sum: s, a: images, b: other, aAxes: [3]plan.View{1: positions, 2: taps}, bAxes: [3]plan.View{1: axes(matrix, 0, 1), 2: axes(matrix, 1, 2)},
		tensorCores: b.Precision.Narrows(), aDown: p.Kind == plan.FilterGradient,
		aWidth: widest(8, shaped(images, images.Shape.Size()/channels, channels)), bWidth: widest(8, matrix),
	}
	if t.aDown {
		t.aAxes[1], t.aAxes[2] = taps, positions
	}
	return b.tiles(step, t)
}

// tiles adds a product, and reports whether it could. It always can for a bare result.
func (b *builder) tiles(step *plan.Fused, t tiled) bool {
	const wantedBlocks, shortestSum = 256, 256
	batch, m, k, n := step.Product.Sizes()
	rows, cols, depth := plainTile, plainTile, plainDepth
	if t.tensorCores {
		rows, cols, depth = tensorRows, 32, tensorDepth
		for cols < min(n, 128) {
			cols *= 2
		}
		if cols == 128 && step.Product.Kind == plan.Convolution && ceilDiv(m, rows)*ceilDiv(n, cols) < wantedBlocks {
			cols /= 2 // The widest tiles would leave a large card partly idle.
		}
	}
	// A filter gradient is a few very long sums. Blocks take a span of each, and a fold adds those.
	blocks, span := batch*ceilDiv(m, rows)*ceilDiv(n, cols), k
	if step.Product.Kind == plan.FilterGradient {
		span = max(shortestSum, ceilDiv(k, ceilDiv(wantedBlocks, blocks)*depth)*depth)
	}
	spans, to := ceilDiv(k, span), t.to
	if t.addend != nil || !to.Dense() || t.bias != nil && (spans > 1 || t.bias.Meets(to)) {
		return false
	}
	if spans > 1 {
		to = plan.NewTemporary(b.real, spans, m*n)
	}
	p := &part{
		name: step.String(), kernel: "product", flops: plan.FLOPs(step), reads: []plan.View{t.a, t.b}, writes: []plan.View{to},
		blocks: blocks * spans, threads: blockThreads,
	}
	var c code
	for i, groups := range [][3]plan.View{t.aAxes, t.bAxes} {
		c.line("auto %c = [=](u32 batch, u32 row, u32 col) { return %s; };",
			'a'+i, total(fmt.Sprint("in", i), offset("batch", groups[0]), offset("row", groups[1]), offset("col", groups[2])))
	}
	if t.bias != nil {
		p.reads = append(p.reads, *t.bias)
		c.line("auto bias = [=](u32 col) { return get(in2 + col); };")
	} else {
		c.line("auto bias = [](u32) { return 0.0f; };")
	}
	sizes := fmt.Sprintf("%d, %d, %d, %d", m, n, k, span)
	if t.tensorCores {
		c.line("tensor_product<%s, %s, %d, %t, %d, %d, %d>(block, shared, a, b, bias, out0);",
			typeName(b.narrow), sizes, cols, t.aDown, t.aWidth, t.bWidth, widest(2, shaped(to, to.Shape.Size()/n, n)))
		p.headers = []string{tilesHeader, convolutionHeader}
		p.sharedBytes = 2 * (rows*(depth+tilePadding) + depth*(cols+tilePadding)) * b.narrow.Bytes()
	} else {
		c.line("plain_product<%s, %s, %t>(block, shared, a, b, bias, out0);", typeName(b.real), sizes, t.aDown)
		p.headers, p.sharedBytes = []string{plainHeader}, 2*depth*(plainTile+4)*b.real.Bytes()
	}
	p.body = c.String()
	if b.add(p); spans > 1 {
		b.finish(to, t.to, autograd.Add)
	}
	return true
}
