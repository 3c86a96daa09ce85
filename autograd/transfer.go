package autograd

import (
	"fmt"

	"gorgonia.org/tensor"
)

// Number is a type in which a device keeps a variable.
type Number interface{ float32 | float64 | int32 }

// CopyIn implements [Device.Write] for a variable that the host can address.
func CopyIn[T Number](v *Variable, stored []T, offset int, src *tensor.Dense) error {
	count, err := CheckTransfer(v, offset, src)
	if err == nil {
		CopyPiece(stored[offset:][:count], src, 0, true)
	}
	return err
}

// CopyOut implements [Device.Read] for a variable that the host can address.
func CopyOut[T Number](v *Variable, stored []T, offset int, dst *tensor.Dense) error {
	count, err := CheckTransfer(v, offset, dst)
	if err == nil {
		CopyPiece(stored[offset:][:count], dst, 0, false)
	}
	return err
}

// CheckTransfer checks the arguments of [Device.Write] or [Device.Read], and counts the elements to move.
func CheckTransfer(v *Variable, offset int, host *tensor.Dense) (count int, err error) {
	if host.IsMaterializable() || host.DataOrder().IsColMajor() {
		return 0, fmt.Errorf("variable %q: the tensor is a view or not row-major; materialize it first", v.name)
	}
	switch host.Dtype() {
	case tensor.Float32:
		count = len(host.Float32s())
	case tensor.Float64:
		count = len(host.Float64s())
	case tensor.Int32:
		count = len(host.Int32s())
	default:
		return 0, fmt.Errorf("variable %q: the tensor holds %v, not float32, float64 or int32", v.name, host.Dtype())
	}
	if offset < 0 || offset+count > v.value.Size() {
		return 0, fmt.Errorf("variable %q has %d elements, not %d from element %d on", v.name, v.value.Size(), count, offset)
	}
	return count, nil
}

// CopyPiece converts between piece and as many elements of a checked tensor,
// from its element first on: into the piece if in, and else out of it.
func CopyPiece[T Number](piece []T, host *tensor.Dense, first int, in bool) {
	switch host.Dtype() {
	case tensor.Float32:
		exchange(piece, host.Float32s()[first:], in)
	case tensor.Float64:
		exchange(piece, host.Float64s()[first:], in)
	case tensor.Int32:
		exchange(piece, host.Int32s()[first:], in)
	}
}

func exchange[T, H Number](piece []T, host []H, in bool) {
	if host = host[:len(piece)]; in {
		convert(piece, host)
	} else {
		convert(host, piece)
	}
}

func convert[D, S Number](dst []D, src []S) {
	if same, ok := any(&dst).(*[]S); ok {
		copy(*same, src)
		return
	}
	for i, x := range src {
		dst[i] = D(x)
	}
}
