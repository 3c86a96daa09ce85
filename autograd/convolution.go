package autograd

import "fmt"

// Window is how filters move over images.
type Window struct {
	Stride int
	// The zeros added on each side. A negative number crops.
	Top, Bottom, Left, Right int
}

// Padded adds the window's zeros to images [count, height, width, channels].
func (w Window) Padded(images *Value) *Value {
	side := func(x *Value, axis, before, after int) *Value {
		return x.Pad(axis, max(before, 0), max(after, 0), 0).
			Slice(axis, max(-before, 0), max(before, 0)+x.Dim(axis)+after)
	}
	return side(side(images, 2, w.Left, w.Right), 1, w.Top, w.Bottom)
}

// positions is how often a filter of a size fits down and across the images; 0 if it does not.
func (w Window) positions(images *Value, height, width int) (down, across int) {
	fit := func(room int) int { return max(room+w.Stride, 0) / w.Stride }
	return fit(images.Dim(1) + w.Top + w.Bottom - height), fit(images.Dim(2) + w.Left + w.Right - width)
}

// visit calls pair with the offsets of a pixel's channels, of a filter tap's
// [channels, features], and of the features of the position where the two meet.
func (w Window) visit(images, filters, features Shape, pair func(pixel, tap, position int)) {
	for position := range features[:3].Size() {
		image, top := position/(features[1]*features[2]), position/features[2]%features[1]*w.Stride-w.Top
		left := position%features[2]*w.Stride - w.Left
		for tap := range filters[:2].Size() {
			if y, x := top+tap/filters[1], left+tap%filters[1]; 0 <= y && y < images[1] && 0 <= x && x < images[2] {
				pair(((image*images[1]+y)*images[2]+x)*images[3], tap*filters[2]*filters[3], position*features[3])
			}
		}
	}
}

// Convolution correlates images [count, height, width, channels] with filters
// [height, width, channels, features], and gives [count, down, across, features].
type Convolution struct {
	bilinear
	Window
}

// Convolve applies filters [height, width, channels, features] to the images x
// [count, height, width, channels].
func (x *Value) Convolve(filters *Value, w Window) *Value {
	if len(x.shape) != 4 || len(filters.shape) != 4 || x.Dim(3) != filters.Dim(2) || x.kind != Float || filters.kind != Float || w.Stride < 1 {
		return invalid([]*Value{x, filters}, "convolve: images %v do not take filters %v at stride %d", x, filters, w.Stride)
	}
	down, across := w.positions(x, filters.Dim(0), filters.Dim(1))
	return newValue(Convolution{Window: w}, Float, Shape{x.Dim(0), down, across, filters.Dim(3)}, x, filters)
}

func (c Convolution) String() string                     { return fmt.Sprint("convolution ", c.Window) }
func (c Convolution) apply(_ *Value, in []*Value) *Value { return in[0].Convolve(in[1], c.Window) }

func (c Convolution) eval(out *Value, in [][]float64) []float64 {
	result, filters := make([]float64, out.Size()), out.inputs[1].shape
	c.visit(out.inputs[0].shape, filters, out.shape, func(pixel, tap, position int) {
		addProduct(result[position:], in[0][pixel:], in[1][tap:], 1, filters[2], filters[3])
	})
	return result
}

func (c Convolution) reverse(out, grad *Value) []*Value {
	images, filters := out.inputs[0], out.inputs[1]
	byFilter := c.FilterGradient(images, grad, filters.shape)
	return []*Value{c.imageGradient(grad, filters, images.shape), byFilter}
}

// imageGradient is itself a convolution: of the gradient, spread out by the
// stride, with the filters turned around.
func (w Window) imageGradient(grad, filters *Value, images Shape) *Value {
	count, down, across, features := grad.Dim(0), grad.Dim(1), grad.Dim(2), grad.Dim(3)
	spread := grad.Reshape(count, down, 1, across, 1, features).Pad(4, 0, w.Stride-1, 0).Pad(2, 0, w.Stride-1, 0).
		Reshape(count, down*w.Stride, across*w.Stride, features)
	height, width := filters.Dim(0), filters.Dim(1)
	backwards := make([]float64, height*width)
	for i := range backwards {
		backwards[i] = float64(len(backwards) - 1 - i)
	}
	turned := filters.Reshape(height*width, images[3], features).Gather(NewTable(Int, backwards, height, width)).T()
	return spread.Convolve(turned, Window{
		Stride: 1,
		Top:    height - 1 - w.Top, Bottom: images[1] + w.Top - spread.Dim(1),
		Left: width - 1 - w.Left, Right: images[2] + w.Left - spread.Dim(2),
	})
}

// FilterGradient takes the images of a Convolution and the gradient of its
// result, and gives the gradient of its filters.
type FilterGradient struct {
	bilinear
	Window
}

// FilterGradient is the gradient of filters of a shape, given that of the convolution's result.
func (w Window) FilterGradient(images, grad *Value, filters Shape) *Value {
	if features := images.Convolve(Const(0, filters...), w); features.err != nil || !features.shape.Equal(grad.shape) {
		return invalid([]*Value{grad, features}, "filter gradient: %v is not the shape of %v", grad.shape, features)
	}
	return newValue(FilterGradient{Window: w}, Float, filters, images, grad)
}

func (f FilterGradient) String() string { return fmt.Sprint("filter gradient ", f.Window) }

func (f FilterGradient) apply(out *Value, in []*Value) *Value {
	return f.FilterGradient(in[0], in[1], out.shape)
}

func (f FilterGradient) eval(out *Value, in [][]float64) []float64 {
	result := make([]float64, out.Size())
	f.visit(out.inputs[0].shape, out.shape, out.inputs[1].shape, func(pixel, tap, position int) {
		addProduct(result[tap:], in[0][pixel:], in[1][position:], out.shape[2], 1, out.shape[3])
	})
	return result
}

func (f FilterGradient) reverse(out, grad *Value) []*Value {
	images, features := out.inputs[0], out.inputs[1]
	return []*Value{f.imageGradient(features, grad, images.shape), images.Convolve(grad, f.Window)}
}
