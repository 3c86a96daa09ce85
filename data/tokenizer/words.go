package tokenizer

import (
	"unicode"
	"unicode/utf8"
)

type class uint8

const (
	other class = iota
	letter
	number
	space
	multibyte // a byte that does not tell its character's class
)

var byteClass = func() (classes [256]class) {
	for b := range classes {
		classes[b] = multibyte
		if b < utf8.RuneSelf {
			classes[b] = runeClass(rune(b))
		}
	}
	return classes
}()

func runeClass(r rune) class {
	switch {
	case unicode.IsLetter(r):
		return letter
	case unicode.IsNumber(r):
		return number
	case unicode.IsSpace(r):
		return space
	}
	return other
}

// classAt returns the class and the width of the character at text[i].
func classAt(text []byte, i int) (class, int) {
	if c := byteClass[text[i]]; c != multibyte {
		return c, 1
	}
	r, width := utf8.DecodeRune(text[i:])
	return runeClass(r), width
}

// wordEnd returns the end of the word that starts at text[start], by GPT-2's pattern:
//
//	's|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+
func wordEnd(text []byte, start int) int {
	i := start
	if text[i] == ' ' && i+1 < len(text) {
		i++
	} else if text[i] == '\'' {
		if n := contraction(text[i+1:]); n > 0 {
			return i + 1 + n
		}
	}

	kind, width := classAt(text, i)
	for i += width; i < len(text); i += width {
		next, w := classAt(text, i)
		if next != kind {
			break
		}
		width = w
	}
	if kind == space && i < len(text) && i-width > start {
		return i - width // the last of several spaces goes with what follows
	}
	return i
}

// contraction returns the length of the contraction that follows an apostrophe, or 0.
func contraction(text []byte) int {
	if len(text) == 0 {
		return 0
	}
	switch text[0] {
	case 's', 't', 'm', 'd':
		return 1
	}
	switch string(text[:min(2, len(text))]) {
	case "re", "ve", "ll":
		return 2
	}
	return 0
}
