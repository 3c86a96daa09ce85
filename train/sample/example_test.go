package sample_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"thalweg/autograd"
	"thalweg/data/tokenizer"
	"thalweg/models"
	"thalweg/train/sample"
)

func ExampleSampler_Write() {
	ctx := context.Background()
	tok, err := new(tokenizer.Trainer).Train(ctx, tokenizer.MinSize)
	if err != nil {
		log.Fatal(err)
	}
	model := models.GPT{Layers: 1, Width: 8, Heads: 2, Context: 16, Vocab: tok.Size()}
	layout, err := autograd.NewLayout(model.Parameters())
	if err != nil {
		log.Fatal(err)
	}
	// A program would now train these weights, or load them into the device.
	device, weights := autograd.NewInterpreter(), layout.NewVariable("weights")

	sampler, err := sample.New(device, model, layout, weights, tok)
	if err != nil {
		log.Fatal(err)
	}
	var text strings.Builder
	tokens, err := sampler.Write(ctx, &text, "Once upon", sample.Options{Tokens: 5, Temperature: 0.8, TopK: 40, TopP: 1, Seed: 1})
	fmt.Println(tokens, strings.HasPrefix(text.String(), "Once upon"), err)
	// Output: 5 true <nil>
}
