package tokenizer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Vocabulary files spell each byte as a visible character: itself in Latin-1 if
// that is visible, and otherwise the next free one from U+0100.
var byteRune, runeByte = func() (toRune [256]rune, toByte map[rune]byte) {
	toByte = map[rune]byte{}
	free := rune(0x100)
	for b := range toRune {
		r := rune(b)
		if r == ' ' || !unicode.IsPrint(r) {
			r = free
			free++
		}
		toRune[b], toByte[r] = r, byte(b)
	}
	return toRune, toByte
}()

func spell(token string) string {
	runes := make([]rune, len(token))
	for i := range runes {
		runes[i] = byteRune[token[i]]
	}
	return string(runes)
}

func unspell(spelled string) (string, bool) {
	token := make([]byte, 0, len(spelled))
	for _, r := range spelled {
		b, ok := runeByte[r]
		if !ok {
			return "", false
		}
		token = append(token, b)
	}
	return string(token), len(token) > 0
}

// cutPoint matches where Encoder.Append lets a text be cut.
var cutPoint = regexp.MustCompile(`[^\s\v\x85\pZ][\s\v\x85\pZ]`)

// fromVocabulary checks a vocabulary and its merges as files spell them.
func fromVocabulary(vocab map[string]int32, spelledMerges []mergeJSON, extra []addedJSON) (*Tokenizer, error) {
	if id, ok := vocab[EndOfText]; ok && !slices.ContainsFunc(extra, func(a addedJSON) bool { return a.Content == EndOfText }) {
		extra = append(extra, addedJSON{ID: id, Content: EndOfText, Special: true})
	}
	tokens, err := tokensByID(vocab, extra)
	if err != nil {
		return nil, err
	}
	added := make([]addedToken, len(extra))
	for i, a := range extra {
		added[i] = addedToken{a.ID, a.Special}
	}

	merges := make([]merge, len(spelledMerges))
	for rank, m := range spelledMerges {
		var ids [3]int32
		for i, spelled := range [3]string{m[0], m[1], m[0] + m[1]} {
			id, ok := vocab[spelled]
			if !ok {
				return nil, fmt.Errorf("merge %d (%q %q) needs %q, which is not in the vocabulary", rank+1, m[0], m[1], spelled)
			}
			ids[i] = id
		}
		if tokens[ids[0]]+tokens[ids[1]] != tokens[ids[2]] {
			return nil, fmt.Errorf("merge %d (%q %q) uses an added token as if it were bytes", rank+1, m[0], m[1])
		}
		merges[rank] = merge{pairOf(ids[0], ids[1]), ids[2]}
	}
	return assemble(tokens, merges, added)
}

func tokensByID(vocab map[string]int32, extra []addedJSON) ([]string, error) {
	tokens := make([]string, len(vocab)+len(extra))
	size := 0
	place := func(id int32, token string) error {
		if id < 0 || int(id) >= len(tokens) || tokens[id] != "" {
			return fmt.Errorf("the id %d of %q is taken or out of range; ids must run from 0 without gaps", id, token)
		}
		tokens[id] = token
		size++
		return nil
	}

	isAdded := map[string]bool{}
	for _, a := range extra {
		if id, ok := vocab[a.Content]; (ok && id != a.ID) || a.Content == "" {
			return nil, fmt.Errorf("the added token %q (id %d) contradicts the vocabulary", a.Content, a.ID)
		}
		if cutPoint.MatchString(a.Content) {
			return nil, unsupported("white space inside the added token %q", a.Content)
		}
		if err := place(a.ID, a.Content); err != nil {
			return nil, err
		}
		isAdded[a.Content] = true
	}
	for spelled, id := range vocab {
		if isAdded[spelled] {
			continue
		}
		token, ok := unspell(spelled)
		if !ok {
			return nil, fmt.Errorf("the token %q is not spelled in the byte-level alphabet", spelled)
		}
		if err := place(id, token); err != nil {
			return nil, err
		}
	}
	if id := slices.Index(tokens[:size], ""); id >= 0 {
		return nil, fmt.Errorf("no token has the id %d; ids must run from 0 without gaps", id)
	}
	return tokens[:size], nil
}

// splitMerge reads a merge that is written as "left right".
func splitMerge(line string) (mergeJSON, error) {
	parts := strings.Fields(line)
	if len(parts) != 2 {
		return mergeJSON{}, fmt.Errorf("%.40q is not a merge of two tokens", line)
	}
	return mergeJSON(parts), nil
}
