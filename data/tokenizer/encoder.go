package tokenizer

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// The bounds of an Encoder's two caches of words.
const (
	slotBits     = 15
	slotWord     = 15 // bytes
	slotTokens   = 3
	maxKnown     = 1 << 16
	maxKnownWord = 64 // bytes
)

// An Encoder encodes much text quickly, by remembering a bounded number of
// words. It is not safe for concurrent use: give each goroutine its own.
type Encoder struct {
	t *Tokenizer

	slots [1 << slotBits]slot // short words, found without a branch on their length
	known map[string][]int32  // other words, and those that lost their slot

	symbols []symbol
	queue   minHeap // rank<<32 | position
}

type slot struct {
	low, high uint64 // the word's bytes, then zeros, then its length
	ids       [slotTokens]int32
	count     int32
}

// A symbol is a token in a word that is being merged.
type symbol struct{ id, previous, next int32 }

const none = -1

// NewEncoder returns an Encoder that takes 1 MB, and at most 25 MB with use.
func (t *Tokenizer) NewEncoder() *Encoder {
	return &Encoder{t: t, known: map[string][]int32{}}
}

// Append appends the tokens of text to ids. A long text may be given in parts
// that are cut where white space follows anything else.
func (e *Encoder) Append(ids []int32, text []byte) []int32 {
	for {
		at, id := e.t.findAdded(text)
		ids = e.appendWords(ids, text[:at])
		if id == none {
			return ids
		}
		ids = append(ids, id)
		text = text[at+len(e.t.tokens[id]):]
	}
}

// findAdded finds the leftmost added token, and the longest of those.
func (t *Tokenizer) findAdded(text []byte) (at int, id int32) {
	if len(t.added) == 1 {
		if at = bytes.Index(text, []byte(EndOfText)); at >= 0 {
			return at, t.end
		}
		return len(text), none
	}
	for at, b := range text {
		if !t.startsAdded[b] {
			continue
		}
		id = none
		for _, a := range t.added {
			if token := t.tokens[a.id]; len(token) > len(t.Token(id)) && bytes.HasPrefix(text[at:], []byte(token)) {
				id = a.id
			}
		}
		if id != none {
			return at, id
		}
	}
	return len(text), none
}

// slotMasks keeps the first n of 16 bytes.
var slotMasks = func() (masks [slotWord + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*n) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

func (e *Encoder) appendWords(ids []int32, text []byte) []int32 {
	for end := 0; end < len(text); {
		start := end
		end = wordEnd(text, start)
		n := end - start
		if n > slotWord || start+16 > len(text) {
			ids = e.appendWord(ids, text[start:end])
			continue
		}
		padded := text[start : start+16]
		low := binary.LittleEndian.Uint64(padded) & slotMasks[n][0]
		high := binary.LittleEndian.Uint64(padded[8:])&slotMasks[n][1] | uint64(n)<<56
		s := &e.slots[(low*0x9E3779B97F4A7C15+high*0xC2B2AE3D27D4EB4F)>>(64-slotBits)]

		before := len(ids)
		if s.low == low && s.high == high {
			ids = append(ids, s.ids[0], s.ids[1], s.ids[2])[:before+int(s.count)]
			continue
		}
		ids = e.appendWord(ids, text[start:end])
		if len(ids)-before <= slotTokens {
			s.low, s.high, s.count = low, high, int32(copy(s.ids[:], ids[before:]))
		}
	}
	return ids
}

func (e *Encoder) appendWord(ids []int32, word []byte) []int32 {
	if len(word) > maxKnownWord {
		return e.appendMerged(ids, word)
	}
	if known, ok := e.known[string(word)]; ok {
		return append(ids, known...)
	}
	if len(e.known) == maxKnown {
		clear(e.known)
	}
	before := len(ids)
	ids = e.appendMerged(ids, word)
	e.known[string(word)] = slices.Clone(ids[before:])
	return ids
}

// appendMerged applies the merges to one word, earliest first and then from the
// left, in O(n log n).
func (e *Encoder) appendMerged(ids []int32, word []byte) []int32 {
	symbols := slices.Grow(e.symbols[:0], len(word))
	for i, b := range word {
		symbols = append(symbols, symbol{id: e.t.byteID[b], previous: int32(i - 1), next: int32(i + 1)})
	}
	symbols[len(word)-1].next = none
	e.symbols = symbols
	for i := range symbols {
		e.offer(int32(i))
	}

	for len(e.queue) > 0 {
		first := e.queue.pop()
		m, i := e.t.merges[first>>32], int32(first)
		s := &symbols[i]
		if s.next == none || m.pair != pairOf(s.id, symbols[s.next].id) {
			continue // an earlier merge took one of the two
		}
		taken := &symbols[s.next]
		s.id, s.next, taken.next = m.result, taken.next, none
		if s.next != none {
			symbols[s.next].previous = i
		}
		e.offer(s.previous)
		e.offer(i)
	}

	for i := int32(0); i != none; i = symbols[i].next {
		ids = append(ids, symbols[i].id)
	}
	return ids
}

// offer queues the merge of symbol i with the next one, if there is such a merge.
func (e *Encoder) offer(i int32) {
	if i == none || e.symbols[i].next == none {
		return
	}
	s := e.symbols[i]
	if rank, ok := e.t.ranks[pairOf(s.id, e.symbols[s.next].id)]; ok {
		e.queue.push(uint64(rank)<<32 | uint64(i))
	}
}
