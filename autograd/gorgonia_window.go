package autograd

import "math"

// sweep is how a window moves along one axis of an image.
type sweep struct {
	places, size          int // of the window
	pad, stride, dilation int
}

// pixel is the index of a window's cell, or -1 in the padding.
func (s sweep) pixel(place, cell, extent int) int {
	if at := place*s.stride - s.pad + cell*s.dilation; 0 <= at && at < extent {
		return at
	}
	return -1
}

// imageWindows cuts images [batch, channels, height, width] into [places, cells,
// batch*channels], with zeros in the padding, where pixels [places, cells] is -1.
func imageWindows(images *Value, down, across sweep) (windows, pixels *Value) {
	if len(images.shape) != 4 || down.places < 1 || across.places < 1 {
		bad := Invalid("windows of %d by %d do not fit images of shape %v", down.size, across.size, images.shape)
		return bad, bad
	}
	height, width := images.Dim(2), images.Dim(3)
	places, cells := down.places*across.places, down.size*across.size
	table := make([]float64, 0, places*cells)
	for place := range places {
		for cell := range cells {
			row := down.pixel(place/across.places, cell/across.size, height)
			column := across.pixel(place%across.places, cell%across.size, width)
			table = append(table, choose(row < 0 || column < 0, -1, float64(row*width+column)))
		}
	}
	pixels = NewTable(Int, table, places, cells)
	return images.Reshape(images.Dim(0)*images.Dim(1), height*width).T().Gather(pixels), pixels
}

// lowerIm2Col gives the shape [batch, rows, columns, channels*cells], which Conv2d multiplies by its filters.
func lowerIm2Col(op builtIn, images *Value, shape Shape) *Value {
	down := sweep{shape[1], op.integer("h"), op.integer("padH"), op.integer("strideH"), op.integer("dilationH")}
	across := sweep{shape[2], op.integer("w"), op.integer("padW"), op.integer("strideW"), op.integer("dilationW")}
	windows, _ := imageWindows(images, down, across)
	return windows.Reshape(windows.Dim(0), windows.Dim(1), images.Dim(0), images.Dim(1)).Transpose(2, 0, 3, 1)
}

// lowerMaxPool gives the shape [batch, channels, rows, columns].
func lowerMaxPool(op builtIn, images *Value, shape Shape) *Value {
	// Where the two margins of an axis differ, Gorgonia puts these first.
	down := sweep{shape[2], op.integer("h"), op.integer("padSouth"), op.integer("strideH"), 1}
	across := sweep{shape[3], op.integer("w"), op.integer("padEast"), op.integer("strideW"), 1}
	windows, pixels := imageWindows(images, down, across)
	padding := pixels.Reshape(pixels.Dim(0), pixels.Dim(1), 1).Less(Const(0))
	largest := padding.Select(Const(math.Inf(-1)), windows).MaxOver(1)
	return largest.Reshape(windows.Dim(0), windows.Dim(2)).T()
}
