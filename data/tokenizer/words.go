package tokenizer

import (
	"encoding/binary"
	"math/bits"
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
	case inRanges(newLetters, r):
		return letter
	case inRanges(newNumbers, r):
		return number
	}
	return other
}

// What Unicode 16, which Hugging Face's tokenizers follow, adds to the Unicode 15
// of Go's tables.
var (
	newLetters = [][2]rune{
		{0x1C89, 0x1C8A}, {0xA7CB, 0xA7CD}, {0xA7DA, 0xA7DC}, {0x105C0, 0x105F3}, {0x10D4A, 0x10D65},
		{0x10D6F, 0x10D85}, {0x10EC2, 0x10EC4}, {0x11380, 0x11389}, {0x1138B, 0x1138B}, {0x1138E, 0x1138E},
		{0x11390, 0x113B5}, {0x113B7, 0x113B7}, {0x113D1, 0x113D1}, {0x113D3, 0x113D3}, {0x11BC0, 0x11BE0},
		{0x13460, 0x143FA}, {0x16100, 0x1611D}, {0x16D40, 0x16D6C}, {0x18CFF, 0x18CFF}, {0x1E5D0, 0x1E5ED},
		{0x1E5F0, 0x1E5F0}, {0x2EBF0, 0x2EE5D},
	}
	newNumbers = [][2]rune{
		{0x10D40, 0x10D49}, {0x116D0, 0x116E3}, {0x11BF0, 0x11BF9}, {0x16130, 0x16139}, {0x16D70, 0x16D79},
		{0x1CCF0, 0x1CCF9}, {0x1E5F1, 0x1E5FA},
	}
)

func inRanges(sorted [][2]rune, r rune) bool {
	for _, bounds := range sorted {
		if r <= bounds[1] {
			return r >= bounds[0]
		}
	}
	return false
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

	if i+8 < len(text) {
		// Most words end within eight ASCII letters. Finding the end at once
		// spares a mispredicted branch for each word.
		if n := leadingLetters(binary.LittleEndian.Uint64(text[i:])); n > 0 && n < 8 && text[i+n] < utf8.RuneSelf {
			return i + n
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

// leadingLetters counts the ASCII letters that eight little-endian bytes start with.
func leadingLetters(eight uint64) int {
	const each, top = 0x0101010101010101, 0x8080808080808080
	lower := eight&^top | 0x20*each
	letters := (lower + (0x80-'a')*each) &^ (lower + (0x7F-'z')*each) &^ eight
	return bits.TrailingZeros64(^letters&top) / 8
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
