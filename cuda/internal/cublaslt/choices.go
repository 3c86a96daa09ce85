package cublaslt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
)

// choices holds the algorithms that were chosen or restored.
type choices struct {
	sync.Mutex
	of map[Problem]algorithm
}

func (c *choices) get(p Problem) (algorithm, bool) {
	c.Lock()
	defer c.Unlock()
	a, ok := c.of[p]
	return a, ok
}

func (c *choices) put(p Problem, a algorithm) {
	c.Lock()
	defer c.Unlock()
	c.of[p] = a
}

const storedFormat = 1

type storedChoices struct {
	Format   int            `json:"format"`
	Library  string         `json:"library"`
	Card     string         `json:"card"`
	Products []storedChoice `json:"products"`
}

type storedChoice struct {
	Problem   Problem   `json:"problem"`
	Algorithm algorithm `json:"algorithm"`
}

// Algorithms returns the choices made so far, restored ones included, as JSON.
func (h *Handle) Algorithms() []byte {
	stored := storedChoices{Format: storedFormat, Library: h.Version(), Card: h.context.Info().Name}
	h.choices.Lock()
	for problem, algorithm := range h.choices.of {
		stored.Products = append(stored.Products, storedChoice{problem, algorithm})
	}
	h.choices.Unlock()
	slices.SortFunc(stored.Products, func(a, b storedChoice) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	text, _ := json.Marshal(stored) // numbers and strings always encode
	return text
}

// Restore makes later calls of Prepare repeat the choices that Algorithms
// returned. Those made on another card, or by another version of the library,
// mean nothing here and are dropped.
func (h *Handle) Restore(text []byte) error {
	var stored storedChoices
	if err := json.Unmarshal(text, &stored); err != nil {
		return fmt.Errorf("the stored cuBLASLt algorithms: %w", err)
	}
	if stored.Format > storedFormat {
		return fmt.Errorf("the stored cuBLASLt algorithms have format %d, which a newer version of this program wrote", stored.Format)
	}
	if stored.Library == h.Version() && stored.Card == h.context.Info().Name {
		for _, choice := range stored.Products {
			h.choices.put(choice.Problem, choice.Algorithm)
		}
	}
	return nil
}
