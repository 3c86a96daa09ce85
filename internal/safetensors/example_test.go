package safetensors_test

import (
	"bytes"
	"fmt"
	"log"

	"gorgonia.org/tensor"

	"thalweg/internal/safetensors"
)

func Example() {
	weights := map[string]*tensor.Dense{
		"w": tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float32{1, 2, 3, 4})),
	}
	var stored bytes.Buffer
	if err := safetensors.WriteAll(&stored, weights, map[string]string{"format": "pt"}); err != nil {
		log.Fatal(err)
	}

	file, err := safetensors.NewFile(bytes.NewReader(stored.Bytes()), int64(stored.Len()), "example")
	if err != nil {
		log.Fatal(err)
	}
	w, err := file.Read("w")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(file.Metadata, w.Shape(), w.Data())
	// Output: map[format:pt] (2, 2) [1 2 3 4]
}
