package autograd

import (
	"fmt"

	"gorgonia.org/tensor"
)

// Number is a type in which a device keeps a variable.
type Number interface{ float32 | float64 | int32 }

// CopyIn implements [Device.Write] for a variable that the host can address.
func CopyIn[T Number](v *Variable, stored []T, offset int, src *tensor.Dense) error {
	return transfer(v, stored, offset, src, true)
}

// CopyOut implements [Device.Read] for a variable that the host can address.
func CopyOut[T Number](v *Variable, stored []T, offset int, dst *tensor.Dense) error {
	return transfer(v, stored, offset, dst, false)
}

func transfer[T Number](v *Variable, stored []T, offset int, host *tensor.Dense, in bool) error {
	if host.IsMaterializable() || host.DataOrder().IsColMajor() {
		return fmt.Errorf("variable %q: the tensor is a view or not row-major; materialize it first", v.name)
	}
	switch host.Dtype() {
	case tensor.Float32:
		return exchange(v, stored, offset, host.Float32s(), in)
	case tensor.Float64:
		return exchange(v, stored, offset, host.Float64s(), in)
	case tensor.Int32:
		return exchange(v, stored, offset, host.Int32s(), in)
	}
	return fmt.Errorf("variable %q: the tensor holds %v, not float32, float64 or int32", v.name, host.Dtype())
}

func exchange[T, H Number](v *Variable, stored []T, offset int, host []H, in bool) error {
	if offset < 0 || offset+len(host) > len(stored) {
		return fmt.Errorf("variable %q has %d elements, not %d from element %d on", v.name, len(stored), len(host), offset)
	}
	if stored = stored[offset:][:len(host)]; in {
		convert(stored, host)
	} else {
		convert(host, stored)
	}
	return nil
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
