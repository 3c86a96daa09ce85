package models_test

import (
	"fmt"
	"log"

	"thalweg/autograd"
	"thalweg/models"
)

func ExampleGPT() {
	model := models.TinyStories10M()
	layout, err := autograd.NewLayout(model.Parameters())
	if err != nil {
		log.Fatal(err)
	}
	graph, err := model.Graph(4, true)
	if err != nil {
		log.Fatal(err)
	}
	lowered, err := graph.Lower(layout, layout.NewVariable("weights").Value())
	if err != nil {
		log.Fatal(err)
	}
	gradients := autograd.Grad(lowered.Loss, lowered.Weights...)
	fmt.Println(layout.Size(), "parameters in", len(gradients), "tensors")
	fmt.Println("logits:", lowered.Logits.Shape())
	// Output:
	// 10544256 parameters in 64 tensors
	// logits: [1024 4096]
}
