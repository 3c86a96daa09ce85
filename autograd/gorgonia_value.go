package autograd

import (
	"fmt"
	"reflect"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// kindOf counts a truth value as the Float 0 or 1.
func kindOf(dtype tensor.Dtype) Kind {
	if zero := reflect.Zero(dtype.Type); zero.CanInt() || zero.CanUint() {
		return Int
	}
	return Float
}

// numbersOf copies the elements of a Gorgonia scalar or tensor, in row-major order.
func numbersOf(value gorgonia.Value) ([]float64, error) {
	data := reflect.ValueOf(value.Data())
	if data.Kind() != reflect.Slice {
		number, err := numberOf(data)
		return []float64{number}, err
	}
	dense, ok := value.(*tensor.Dense)
	if !ok {
		return nil, fmt.Errorf("a %T is not a dense tensor", value)
	}
	at := Offsets(Shape(dense.Shape()), stridesOf(dense), 0)
	numbers := make([]float64, len(at))
	for i, offset := range at {
		var err error
		if numbers[i], err = numberOf(data.Index(offset)); err != nil {
			return nil, err
		}
	}
	return numbers, nil
}

// stridesOf has an entry for each axis, though a row or column vector may keep only one.
func stridesOf(dense *tensor.Dense) []int {
	strides := dense.Strides()
	if len(strides) == dense.Dims() {
		return strides
	}
	if len(strides) == 1 && dense.Dims() == 2 {
		return []int{strides[0], strides[0]}
	}
	return Shape(dense.Shape()).Strides()
}

func numberOf(element reflect.Value) (float64, error) {
	switch {
	case element.CanFloat():
		return element.Float(), nil
	case element.CanInt():
		return float64(element.Int()), nil
	case element.CanUint():
		return float64(element.Uint()), nil
	case element.Kind() == reflect.Bool:
		return choose(element.Bool(), 1, 0), nil
	}
	return 0, fmt.Errorf("a %v is not a real number", element.Kind())
}

// gorgoniaValue copies numbers into a Float64, Float32 or Int32 scalar or tensor.
func gorgoniaValue(numbers []float64, dtype tensor.Dtype, shape Shape) gorgonia.Value {
	switch dtype {
	case tensor.Float32:
		return scalarOrTensor(numbers, shape, gorgonia.NewF32)
	case tensor.Int32:
		return scalarOrTensor(numbers, shape, gorgonia.NewI32)
	}
	return scalarOrTensor(numbers, shape, gorgonia.NewF64)
}

func scalarOrTensor[T Number, S gorgonia.Scalar](numbers []float64, shape Shape, scalar func(T) S) gorgonia.Value {
	elements := make([]T, len(numbers))
	convert(elements, numbers)
	if len(shape) == 0 {
		return scalar(elements[0])
	}
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(elements))
}
