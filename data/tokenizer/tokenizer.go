package tokenizer

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// EndOfText is the token that ends a document. Every tokenizer has it.
const EndOfText = "<|endoftext|>"

// A Tokenizer turns text into token ids and back. It is safe for concurrent use.
type Tokenizer struct {
	tokens []string // by id, the bytes that a token stands for
	merges []merge  // earlier ones apply first
	added  []addedToken

	byteID      [256]int32
	ranks       map[pair]int32 // index into merges
	startsAdded [256]bool
	end         int32
	fingerprint string
	encoders    sync.Pool
}

// A pair is two neighbouring token ids.
type pair uint64

func pairOf(left, right int32) pair { return pair(left)<<32 | pair(right) }
func (p pair) left() int32          { return int32(p >> 32) }
func (p pair) right() int32         { return int32(p) }

type merge struct {
	pair   pair
	result int32
}

// An addedToken is matched whole, before the text is cut into words.
type addedToken struct {
	id      int32
	special bool // kept only to be written back
}

// assemble indexes a vocabulary whose ids are all in range.
func assemble(tokens []string, merges []merge, added []addedToken) (*Tokenizer, error) {
	t := &Tokenizer{tokens: tokens, merges: merges, added: added, end: -1}
	t.encoders.New = func() any { return t.NewEncoder() }

	slices.SortFunc(added, func(a, b addedToken) int { return cmp.Compare(a.id, b.id) })
	for _, a := range added {
		t.startsAdded[tokens[a.id][0]] = true
		if tokens[a.id] == EndOfText {
			t.end = a.id
		}
	}
	if t.end < 0 {
		return nil, fmt.Errorf("it has no %s token to end documents with; add it as a special token", EndOfText)
	}

	var found [256]bool
	for id, token := range slices.Backward(tokens) { // an added token may repeat a byte
		if len(token) == 1 {
			t.byteID[token[0]], found[token[0]] = int32(id), true
		}
	}
	if b := slices.Index(found[:], false); b >= 0 {
		return nil, fmt.Errorf("it has no token for the byte 0x%02X, so it would drop text; train it with the whole ByteLevel alphabet", b)
	}

	t.ranks = make(map[pair]int32, len(merges))
	for rank, m := range merges {
		t.ranks[m.pair] = int32(rank)
	}
	t.fingerprint = t.digest()
	return t, nil
}

func (t *Tokenizer) digest() string {
	b := binary.AppendUvarint(nil, uint64(len(t.tokens)))
	for _, token := range t.tokens {
		b = append(binary.AppendUvarint(b, uint64(len(token))), token...)
	}
	b = binary.AppendUvarint(b, uint64(len(t.merges)))
	for _, m := range t.merges {
		b = binary.AppendUvarint(b, uint64(m.pair))
	}
	for _, a := range t.added {
		b = binary.AppendUvarint(b, uint64(a.id))
	}
	sum := sha256.Sum256(b)
	return hex.EncodeToString(sum[:])
}

// Size returns the number of tokens. Ids run from 0 to Size()-1.
func (t *Tokenizer) Size() int { return len(t.tokens) }

// End returns the id of [EndOfText].
func (t *Tokenizer) End() int32 { return t.end }

// Fingerprint identifies the tokens, their ids and the merges, whatever kind of
// file they were read from.
func (t *Tokenizer) Fingerprint() string { return t.fingerprint }

// Token returns the bytes of one token, which may be part of a character. An id
// outside the vocabulary has none: a model may have more rows than tokens.
func (t *Tokenizer) Token(id int32) string {
	if id < 0 || int(id) >= len(t.tokens) {
		return ""
	}
	return t.tokens[id]
}

// Encode returns the tokens of text. [EndOfText] in it becomes the end token.
func (t *Tokenizer) Encode(text string) []int32 {
	e, _ := t.encoders.Get().(*Encoder)
	defer t.encoders.Put(e)
	return e.Append(nil, []byte(text))
}

// Decode joins the bytes of the tokens. The result is not valid UTF-8 if the
// tokens stop inside a character.
func (t *Tokenizer) Decode(ids []int32) string {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(t.Token(id))
	}
	return text.String()
}
