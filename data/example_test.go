package data_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"thalweg/data"
)

func ExampleOpen() {
	cache, _ := os.MkdirTemp("", "cache") // so that the example leaves nothing behind
	defer os.RemoveAll(cache)
	_ = os.Setenv("TRAIN_CACHE", cache)

	const batch, length = 16, 256
	corpus, err := data.Open(context.Background(), data.Options{Data: data.Demo, Vocab: 4096, Context: length})
	if err != nil {
		log.Fatal(err)
	}
	defer corpus.Close()
	fmt.Print(corpus.Describe())

	batches, err := corpus.Train.Batches(length, batch, 1)
	if err != nil {
		log.Fatal(err)
	}
	inputs, targets := make([]int32, batch*length), make([]int32, batch*length)
	batches.Fill(0, 0, inputs, targets)
	fmt.Printf("%q\n%q\n", corpus.Tokenizer.Decode(inputs[:6]), corpus.Tokenizer.Decode(targets[:6]))
	// Output:
	// data: demo (generated), with a vocabulary of 4,096
	//   generated stories: training (5.1 MB)
	//   generated stories: validation (97 kB)
	//   training split:   1,182,131 tokens, 8,726 documents, 5.1 MB
	//   validation split: 22,233 tokens, 167 documents, 97 kB
	// " North Pole.<|endoftext|>There was"
	// " Pole.<|endoftext|>There was once"
}

func ExampleOpenExamples() {
	d, err := data.OpenExamples(context.Background(), data.ExampleOptions{Data: data.Demo, Takes: data.Images, Task: data.Classify})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer d.Close()
	fmt.Println(d.Name, d.Shape, d.Classes)

	inputs, labels := make([]float32, 256*d.Features()), make([]int32, 256)
	for first := 0; first < d.Val.Len(); first += 256 {
		fmt.Println(data.Fill(d.Val.InOrder(), first, inputs, labels), "images")
	}
	// Output:
	// demo (generated) [32 32 3] [cross disc frame ring stripes triangle]
	// 256 images
	// 256 images
	// 88 images
}

func ExampleOpenGraph() {
	g, err := data.OpenGraph(context.Background(), data.GraphOptions{Data: data.Demo, Nodes: 500, Edges: 3000})
	if err != nil {
		fmt.Println(err)
		return
	}
	p := g.Propagation() // an entry for each end of an edge, and one for each node
	fmt.Println(g.X.Rows, g.X.Cols, g.Classes, g.Groups, len(p.Values))
	// Output: 500 16 [0 1] [0 1] 6500
}
