package autograd

import "gorgonia.org/tensor"

// WriteFloats copies numbers into v, from its first element on. It allocates: a
// hot loop keeps a tensor and calls [Device.Write].
func WriteFloats(device Device, v *Variable, numbers []float64) error {
	if len(numbers) == 0 {
		return nil
	}
	return device.Write(v, 0, tensor.New(tensor.WithBacking(numbers)))
}

// ReadFloats returns a copy of all of v.
func ReadFloats(device Device, v *Variable) ([]float64, error) {
	numbers := make([]float64, v.Value().Size())
	return numbers, device.Read(v, 0, tensor.New(tensor.WithBacking(numbers)))
}
