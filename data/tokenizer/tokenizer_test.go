package tokenizer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

// fragments are what pre-tokenizers get wrong.
var fragments = []string{
	" ", "  ", "\n", "\r\n", "\t", "\u00a0", "\u3000", "\u0085", "\x1c", "\u200b", "\ufeff", "\x00",
	"'", "'s", "'S", "'t", "'re", "'ve", "'m", "'ll", "'d", "'l", "’s", "“", "!", "...", "<|", "<pad>", EndOfText,
	"a", "b", "ab", "aaaa", "the", "The", "internationalization", "é", "e\u0301", "ß", "жук", "日本語", "हिन्दी",
	"1", "2024", "½", "٣", "Ⅷ", "🙂", "👩‍👩‍👧", "\U00013460", "\U00010D40",
}

var trickyText = rapid.Map(rapid.SliceOfN(rapid.SampledFrom(fragments), 0, 40), func(parts []string) string {
	return strings.Join(parts, "")
})

func trickyTexts(n int) []string {
	texts := make([]string, n)
	for seed := range texts {
		texts[seed] = trickyText.Example(seed)
	}
	return texts
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func learn(size int, texts ...string) *Tokenizer {
	var trainer Trainer
	for _, text := range texts {
		trainer.Add([]byte(text))
	}
	return must(trainer.Train(context.Background(), size))
}

func words(text string) (all []string) {
	for text != "" {
		end := wordEnd([]byte(text), 0)
		all, text = append(all, text[:end]), text[end:]
	}
	return all
}

func TestWords(t *testing.T) {
	for _, want := range [][]string{
		{"I", "'ve", " 42", " cats", "!!", " "},
		{"a", "  ", " b", "\n", "\n", "c", "  "},
		{"it", "'", "S", " '", "s", "?'", "t", "'ll", "y"},
		{"naïve", "’", "s", " 🙂🙂", "\u00a0", "x", " ½٣"},
	} {
		if got := words(strings.Join(want, "")); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLeadingLettersOnEveryByte(t *testing.T) {
	for b := range uint64(256) {
		for at := range 8 {
			want := at
			if byteClass[b] == letter {
				want = 8
			}
			if got := leadingLetters(0x7A615A417A615A41&^(0xFF<<(8*at)) | b<<(8*at)); got != want {
				t.Fatalf("byte %#x at %d: got %d, want %d", b, at, got, want)
			}
		}
	}
}

func TestKnownGPT2Encodings(t *testing.T) {
	gpt2 := must(Load(testenv.Data(t, "gpt2-tokenizer")))
	if gpt2.Size() != 50257 || gpt2.End() != 50256 {
		t.Fatalf("size %d, end token %d", gpt2.Size(), gpt2.End())
	}
	count := 0
	for line := range bytes.Lines(must(os.ReadFile(testenv.Data(t, "gpt2-tokenizer", "known-encodings.jsonl")))) {
		var known struct {
			Text string
			IDs  []int32
		}
		if err := json.Unmarshal(line, &known); err != nil {
			t.Fatal(err)
		}
		if count++; !slices.Equal(gpt2.Encode(known.Text), known.IDs) || gpt2.Decode(known.IDs) != known.Text {
			t.Errorf("story %d differs", count)
		}
	}
	if count != 100 {
		t.Errorf("checked %d stories", count)
	}
}

func TestAnyBytesSurvive(t *testing.T) {
	tok := learn(500, trickyTexts(200)...)
	rapid.Check(t, func(t *rapid.T) {
		text := trickyText.Draw(t, "text") + string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
		if got := tok.Decode(tok.Encode(text)); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

// replace merges every occurrence of a pair, from the left.
func replace(ids []int32, m merge) []int32 {
	for i := 0; i+1 < len(ids); i++ {
		if pairOf(ids[i], ids[i+1]) == m.pair {
			ids = slices.Replace(ids, i, i+2, m.result)
		}
	}
	return ids
}

// The definition: each merge joins a most frequent pair, and encoding replays them.
func TestTrainingAndEncodingFollowTheDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.RuneFrom([]rune("aaabbc é")), 0, 200, -1).Draw(t, "text")
		tok := learn(1000, text)
		var state [][]int32
		for _, word := range words(text) {
			var ids []int32
			for _, b := range []byte(word) {
				ids = append(ids, int32(b))
			}
			state = append(state, ids)
		}
		count := func() (counts map[pair]int, most int) {
			counts = map[pair]int{}
			for _, ids := range state {
				for i := 1; i < len(ids); i++ {
					p := pairOf(ids[i-1], ids[i])
					counts[p]++
					most = max(most, counts[p])
				}
			}
			return counts, most
		}
		for rank, m := range tok.merges {
			if counts, most := count(); counts[m.pair] != most || most < 2 {
				t.Fatalf("merge %d occurs %d times, another pair %d times", rank, counts[m.pair], most)
			}
			for w := range state {
				state[w] = replace(state[w], m)
			}
		}
		if _, most := count(); most > 1 {
			t.Fatalf("stopped with a pair that occurs %d times", most)
		}
		if got, want := tok.Encode(text), slices.Concat(state...); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestTextMayBeCutBeforeWhiteSpace(t *testing.T) {
	tok := learn(500, trickyTexts(200)...)
	rapid.Check(t, func(t *rapid.T) {
		left := strings.TrimRightFunc(trickyText.Draw(t, "left"), unicode.IsSpace)
		right := rapid.SampledFrom([]string{" ", "\n", "\u3000"}).Draw(t, "gap") + trickyText.Draw(t, "right")
		if !slices.Equal(tok.Encode(left+right), append(tok.Encode(left), tok.Encode(right)...)) {
			t.Fatal("the cut changes the tokens")
		}
	})
}

func TestTrainingIgnoresTheOrderOfText(t *testing.T) {
	texts := trickyTexts(200)
	forward := learn(400, texts...)
	slices.Reverse(texts)
	if forward.Size() != 400 || !bytes.Equal(forward.JSON(), learn(400, texts...).JSON()) {
		t.Error("the tokenizers differ")
	}
}

func TestFingerprintTellsEqualSizesApart(t *testing.T) {
	a, b := learn(258, "ab ab"), learn(258, "ba ba")
	if a.Size() != b.Size() || a.Fingerprint() == b.Fingerprint() {
		t.Errorf("sizes %d and %d, fingerprints %s and %s", a.Size(), b.Size(), a.Fingerprint(), b.Fingerprint())
	}
}

func TestTrainingLimits(t *testing.T) {
	if size := learn(4096).Size(); size != MinSize {
		t.Errorf("no text gave %d tokens", size)
	}
	if _, err := new(Trainer).Train(t.Context(), 256); !usage.Is(err) {
		t.Errorf("a vocabulary of 256: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := new(Trainer).Train(ctx, 300); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

// Quadratic work on this word would outlast the test run.
func TestHugeWord(t *testing.T) {
	word := strings.Repeat("ab", 1<<18)
	tok := learn(300, word)
	if ids := tok.Encode(word); len(ids) != len(word)/maxLearnedWord || tok.Decode(ids) != word {
		t.Errorf("%d tokens", len(ids))
	}
}

func TestWordCacheIsBounded(t *testing.T) {
	var text []byte
	for i := range 2 * maxKnown {
		text = append(text, " "+strconv.Itoa(i)...)
	}
	tok := learn(400, string(text[:10000]))
	e := tok.NewEncoder()
	first := e.Append(nil, text)
	if len(e.known) > maxKnown || tok.Decode(first) != string(text) || !slices.Equal(first, e.Append(nil, text)) {
		t.Errorf("wrong tokens, or %d words kept", len(e.known))
	}
}

func stories(b *testing.B) []byte {
	var text []byte
	for _, name := range []string{"train-sample-a.txt", "train-sample-b.txt", "train-sample-c.txt", "train-v1-head.txt"} {
		text = append(text, must(os.ReadFile(testenv.Data(b, "tinystories", name)))...)
	}
	b.SetBytes(int64(len(text)))
	return text
}

func BenchmarkTrain(b *testing.B) {
	text := string(stories(b))
	for b.Loop() {
		learn(4096, text)
	}
}

// One core, with a cold cache of words.
func BenchmarkEncode(b *testing.B) {
	text := stories(b)
	tok := learn(4096, string(text))
	var ids []int32
	for b.Loop() {
		ids = tok.NewEncoder().Append(ids[:0], text)
	}
}
