package reference

import (
	"bytes"
	"embed"
	"encoding/json"
	"testing"

	"gorgonia.org/tensor"

	"thalweg/internal/safetensors"
)

//go:embed testdata
var files embed.FS

// Bytes returns a file as it is stored, such as "gpt_tiny.safetensors".
func Bytes(t testing.TB, file string) []byte {
	t.Helper()
	content, err := files.ReadFile("testdata/" + file)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// JSON decodes name.json into a T.
func JSON[T any](t testing.TB, name string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal(Bytes(t, name+".json"), &value); err != nil {
		t.Fatalf("%s.json: %v", name, err)
	}
	return value
}

// Tensors returns a fresh copy of every tensor in name.safetensors.
func Tensors(t testing.TB, name string) map[string]*tensor.Dense {
	t.Helper()
	content := Bytes(t, name+".safetensors")
	file, err := safetensors.NewFile(bytes.NewReader(content), int64(len(content)), name+".safetensors")
	if err != nil {
		t.Fatal(err)
	}
	tensors := map[string]*tensor.Dense{}
	for _, info := range file.Infos() {
		if tensors[info.Name], err = file.Read(info.Name); err != nil {
			t.Fatal(err)
		}
	}
	return tensors
}

// Number is an element type that tests compare and convert.
type Number interface {
	float32 | float64 | int | int32 | int64
}

// Values returns the elements of x in row-major order, converted to T.
func Values[T Number](t testing.TB, x tensor.Tensor) []T {
	t.Helper()
	if dense, ok := x.(*tensor.Dense); x == nil || ok && dense == nil {
		t.Fatal("the tensor is nil: is its name right?")
	}
	switch data := tensor.Materialize(x).Data().(type) {
	case []float64:
		return Convert[T](data)
	case []float32:
		return Convert[T](data)
	case []int64:
		return Convert[T](data)
	case []int32:
		return Convert[T](data)
	case []int:
		return Convert[T](data)
	case float64:
		return []T{T(data)}
	case float32:
		return []T{T(data)}
	case int64:
		return []T{T(data)}
	case int32:
		return []T{T(data)}
	case int:
		return []T{T(data)}
	}
	t.Fatalf("cannot convert a tensor of %v", x.Dtype())
	return nil
}

// As returns a copy of x whose elements are of type T.
func As[T Number](t testing.TB, x tensor.Tensor) *tensor.Dense {
	t.Helper()
	values := Values[T](t, x)
	return tensor.New(tensor.WithShape(x.Shape()...), tensor.WithBacking(values))
}

// Convert returns a copy of values whose elements are of type T.
func Convert[T, S Number](values []S) []T {
	converted := make([]T, len(values))
	for i, v := range values {
		converted[i] = T(v)
	}
	return converted
}
