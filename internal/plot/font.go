package plot

import (
	"strings"
	"unicode"

	gonum "gonum.org/v1/plot" // It brings the fonts.
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

func face(size vg.Length) font.Face {
	return font.DefaultCache.Lookup(font.Font{Typeface: gonum.DefaultFont.Typeface, Variant: "Sans"}, size)
}

func widthOf(text string) vg.Length {
	f := face(textSize)
	return f.Width(oneLine(text))
}

// oneLine replaces what a line of print, or XML, cannot hold.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
