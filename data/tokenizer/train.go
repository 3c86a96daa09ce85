package tokenizer

import (
	"bytes"
	"context"
	"math"
	"slices"

	"thalweg/internal/usage"
)

// MinSize is the smallest vocabulary: every byte, and the end token.
const MinSize = 257

// Longer words are counted in parts, since each merge rescans the words it is in.
const maxLearnedWord = 256

// A Trainer learns a vocabulary from the text that is added to it. Its memory
// grows with the number of distinct words. The zero value has seen no text.
type Trainer struct {
	index  map[string]int32
	words  []string
	counts []int64
}

// Add counts the words of text, in which [EndOfText] separates documents.
func (t *Trainer) Add(text []byte) {
	if t.index == nil {
		t.index = map[string]int32{}
	}
	for document := range bytes.SplitSeq(text, []byte(EndOfText)) {
		for len(document) > 0 {
			end := wordEnd(document, 0)
			for part := range slices.Chunk(document[:end], maxLearnedWord) {
				t.count(part)
			}
			document = document[end:]
		}
	}
}

func (t *Trainer) count(word []byte) {
	if len(word) < 2 {
		return
	}
	i, ok := t.index[string(word)]
	if !ok {
		i = int32(len(t.words))
		t.words, t.counts = append(t.words, string(word)), append(t.counts, 0)
		t.index[t.words[i]] = i
	}
	t.counts[i]++
}

// Train merges the most frequent pair of tokens until there are size tokens, or
// fewer if no pair occurs twice. The result depends on the counts of the words
// alone. Ids 0 to 255 are the bytes, and the end token comes last.
func (t *Trainer) Train(ctx context.Context, size int) (*Tokenizer, error) {
	if size < MinSize {
		return nil, usage.Errorf("a vocabulary of %d is too small: the 256 bytes and the end token need %d", size, MinSize)
	}
	tokens := make([]string, 256)
	for b := range tokens {
		tokens[b] = string([]byte{byte(b)})
	}
	var merges []merge
	table := newPairTable(t.words, t.counts)
	for len(tokens) < size-1 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		best, ok := table.mostFrequent()
		if !ok {
			break
		}
		m := merge{best.pair, int32(len(tokens))}
		table.apply(m, best.words)
		merges = append(merges, m)
		tokens = append(tokens, tokens[m.pair.left()]+tokens[m.pair.right()])
	}
	end := addedToken{id: int32(len(tokens)), special: true}
	return assemble(append(tokens, EndOfText), merges, []addedToken{end})
}

// A pairTable keeps the count of every pair up to date as words are merged.
type pairTable struct {
	words  [][]int32
	counts []int64

	stats  map[pair]*pairStat
	queued []*pairStat // by age, which breaks ties
	fresh  []pair      // pairs that are not queued yet
	queue  minHeap     // priorities that may be out of date
}

type pairStat struct {
	pair  pair
	count int64
	words []int32 // those that hold the pair, or once did
}

func newPairTable(words []string, counts []int64) *pairTable {
	p := &pairTable{words: make([][]int32, len(words)), counts: counts, stats: map[pair]*pairStat{}}
	for w, word := range words {
		ids := make([]int32, len(word))
		for i := range ids {
			ids[i] = int32(word[i])
			if i > 0 {
				p.gain(pairOf(ids[i-1], ids[i]), int32(w))
			}
		}
		p.words[w] = ids
	}
	return p
}

func (p *pairTable) gain(key pair, word int32) {
	s := p.stats[key]
	if s == nil {
		s = &pairStat{pair: key}
		p.stats[key] = s
		p.fresh = append(p.fresh, key)
	}
	s.count += p.counts[word]
	if n := len(s.words); n == 0 || s.words[n-1] != word {
		s.words = append(s.words, word)
	}
}

func (p *pairTable) priority(age uint32) uint64 {
	return uint64(math.MaxUint32-min(p.queued[age].count, math.MaxUint32))<<32 | uint64(age)
}

// mostFrequent relies on a pair's count never rising once it is queued: a merge
// makes only pairs that hold its new token.
func (p *pairTable) mostFrequent() (*pairStat, bool) {
	slices.Sort(p.fresh)
	for _, key := range p.fresh {
		if s := p.stats[key]; s.count >= 2 {
			p.queued = append(p.queued, s)
			p.queue.push(p.priority(uint32(len(p.queued) - 1)))
		}
	}
	p.fresh = p.fresh[:0]

	for len(p.queue) > 0 {
		first := p.queue.pop()
		age := uint32(first)
		if p.queued[age].count < 2 {
			continue
		}
		if first == p.priority(age) {
			return p.queued[age], true
		}
		p.queue.push(p.priority(age))
	}
	return nil, false
}

func (p *pairTable) apply(m merge, words []int32) {
	left, right := m.pair.left(), m.pair.right()
	for _, w := range words {
		ids, n := p.words[w], 0
		for i := 0; i < len(ids); i, n = i+1, n+1 {
			if ids[i] != left || i+1 == len(ids) || ids[i+1] != right {
				ids[n] = ids[i]
				continue
			}
			i++
			if n > 0 {
				p.stats[pairOf(ids[n-1], left)].count -= p.counts[w]
				p.gain(pairOf(ids[n-1], m.result), w)
			}
			if i+1 < len(ids) {
				p.stats[pairOf(right, ids[i+1])].count -= p.counts[w]
				p.gain(pairOf(m.result, ids[i+1]), w)
			}
			ids[n] = m.result
		}
		p.words[w] = ids[:n]
	}
}
