package named

import "thalweg/autograd"

// MaxPooling keeps the largest of each square of Size x Size pixels. Its input
// is [rows of squares, Size, squares in a row, Size, channels].
type MaxPooling struct{ Size int }

// MaxPool shrinks images [count, height, width, channels] by a factor, and
// drops the rows and columns that are left over. The first of equal pixels takes the gradient.
func MaxPool(images *autograd.Value, size int) *autograd.Value {
	if images.Err() != nil {
		return images
	}
	if len(images.Shape()) != 4 || size < 1 || size > min(images.Dim(1), images.Dim(2)) {
		return autograd.Invalid("max pool: squares of %d pixels do not fit in images %v", size, images.Shape())
	}
	count, down, across, channels := images.Dim(0), images.Dim(1)/size, images.Dim(2)/size, images.Dim(3)
	squares := images.Narrow().Slice(1, 0, down*size).Slice(2, 0, across*size).Reshape(count*down, size, across, size, channels)
	return autograd.Call(MaxPooling{size}, squares)[0].Reshape(count, down, across, channels)
}

// Forward returns each square's largest pixel, and its place in the square.
func (p MaxPooling) Forward(in []*autograd.Value) []*autograd.Value {
	pixel := func(place int) *autograd.Value {
		return in[0].Slice(1, place/p.Size, place/p.Size+1).Slice(3, place%p.Size, place%p.Size+1)
	}
	best, winner := pixel(0), autograd.Const(0, pixel(0).Shape()...)
	for place := 1; place < p.Size*p.Size; place++ {
		next := pixel(place)
		larger := best.Less(next)
		best, winner = larger.Select(next, best), larger.Select(autograd.Const(float64(place)), winner)
	}
	if p.Size <= 16 { // 16 bits hold whole numbers up to 256
		winner = winner.Narrow()
	}
	return []*autograd.Value{best.Narrow(), winner}
}

// Backward is a formula of two small tensors, so the layer below computes it
// as it goes, and no gradient of the full size is stored.
func (p MaxPooling) Backward(_, out []*autograd.Value, grad *autograd.Value) []*autograd.Value {
	places := autograd.Range(p.Size*p.Size).Reshape(p.Size, 1, p.Size, 1)
	return []*autograd.Value{out[1].Equal(places).Select(grad, autograd.Const(0))}
}
