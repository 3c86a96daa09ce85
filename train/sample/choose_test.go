package sample

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/usage"
)

func TestDrawsFollowTheOptions(t *testing.T) {
	var logits []float64
	for _, probability := range []float64{0.1, 0.4, 0, 0.2, 0.3} {
		logits = append(logits, 1000+math.Log(probability))
	}
	for _, c := range []struct {
		options Options
		want    []float64 // in proportion
	}{
		{Options{Temperature: 1, TopP: 1}, []float64{1, 4, 0, 2, 3}},
		{Options{Temperature: 0.5, TopP: 1}, []float64{1, 16, 0, 4, 9}},
		{Options{Temperature: 0, TopP: 1}, []float64{0, 1, 0, 0, 0}},
		{Options{Temperature: 1e-320, TopP: 1}, []float64{0, 1, 0, 0, 0}},
		{Options{Temperature: 1, TopK: 2, TopP: 1}, []float64{0, 4, 0, 0, 3}},
		{Options{Temperature: 1, TopK: 99, TopP: 1}, []float64{1, 4, 0, 2, 3}},
		{Options{Temperature: 1, TopP: 0.75}, []float64{0, 4, 0, 2, 3}},
		{Options{Temperature: 1, TopP: 1e-9}, []float64{0, 1, 0, 0, 0}},
		// Top-p sees the probabilities that the temperature and top-k leave.
		{Options{Temperature: 1, TopK: 3, TopP: 0.75}, []float64{0, 4, 0, 0, 3}},
		{Options{Temperature: 0.5, TopP: 0.75}, []float64{0, 16, 0, 0, 9}},
	} {
		const draws = 20000
		chooser, counts, total := newChooser(c.options), make([]float64, len(logits)), 0.0
		for range draws {
			token, err := chooser.choose(logits)
			if err != nil {
				t.Fatal(err)
			}
			counts[token]++
		}
		for _, weight := range c.want {
			total += weight
		}
		for token, weight := range c.want {
			if p := weight / total; math.Abs(counts[token]-draws*p) > 5*math.Sqrt(draws*p*(1-p)) {
				t.Errorf("%+v: token %d was drawn %v times, want about %v", c.options, token, counts[token], draws*p)
			}
		}
	}
}

func TestLikeliestAgreesWithASort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all candidates
		for token, weight := range rapid.SliceOfNDistinct(rapid.IntRange(1, 1000), 1, 100, rapid.ID).Draw(t, "weights") {
			all = append(all, candidate{int32(token), float64(weight)})
		}
		count := rapid.IntRange(1, len(all)).Draw(t, "count")
		sorted := slices.SortedFunc(slices.Values(all), func(x, y candidate) int { return cmp.Compare(x.weight, y.weight) })
		if got, want := all.likeliest(count, math.Inf(1)), sorted[len(all)-count:]; !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestLogitsThatAreNotFiniteAreAnError(t *testing.T) {
	for _, bad := range []float64{math.NaN(), math.Inf(1)} {
		if _, err := newChooser(Options{TopP: 1}).choose([]float64{0, bad, 1}); err == nil {
			t.Errorf("a logit of %v gave a token", bad)
		}
	}
}

func TestBadOptionsAreUsageErrors(t *testing.T) {
	for words, options := range map[string]Options{
		"tokens is -1":        {Tokens: -1, TopP: 1},
		"temperature is -1":   {Temperature: -1, TopP: 1},
		"temperature is NaN":  {Temperature: math.NaN(), TopP: 1},
		"temperature is +Inf": {Temperature: math.Inf(1), TopP: 1},
		"top-k is -1":         {TopK: -1, TopP: 1},
		"top-p is 0":          {},
		"top-p is 90":         {TopP: 90},
	} {
		if err := options.Validate(); !usage.Is(err) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want a usage error with %q", err, words)
		}
	}
}
