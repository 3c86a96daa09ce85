package huggingface_test

import (
	"fmt"
	"path/filepath"

	"thalweg/train/huggingface"
)

func ExampleReadConfig() {
	model, err := huggingface.ReadConfig(filepath.Join("testdata", "medium"))
	fmt.Printf("%+v %v\n", model, err)
	// Output: {Layers:24 Width:1024 Heads:16 Context:1024 Vocab:50257 Dropout:0.1} <nil>
}
