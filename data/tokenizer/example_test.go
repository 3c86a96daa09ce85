package tokenizer_test

import (
	"context"
	"fmt"
	"log"

	"thalweg/data/tokenizer"
)

func ExampleTrainer() {
	var trainer tokenizer.Trainer
	trainer.Add([]byte("the cat sat on the mat, and the cat slept"))
	t, err := trainer.Train(context.Background(), 300)
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range t.Encode("on the cat" + tokenizer.EndOfText) {
		fmt.Printf("%q\n", t.Token(id))
	}
	// Output:
	// "o"
	// "n"
	// " the"
	// " cat"
	// "<|endoftext|>"
}
