package plot

import (
	"strings"
	"unicode"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/encoding/charmap"
	gonum "gonum.org/v1/plot" // It brings the fonts.
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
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

// pdfCanvas mends vgpdf's text, whose fonts hold only Windows-1252 while it
// passes UTF-8 to them.
type pdfCanvas struct{ *vgpdf.Canvas }

// FillString draws the outlines of text that has other letters, such as Greek ones.
func (c pdfCanvas) FillString(f font.Face, at vg.Point, text string) {
	if encoded, err := charmap.Windows1252.NewEncoder().String(text); err == nil {
		c.Canvas.FillString(f, at, encoded)
		return
	}
	for _, r := range text {
		if outline := glyph(f, r, at); outline != nil {
			c.Fill(outline)
		}
		at.X += f.Width(string(r))
	}
}

// glyph is the outline of a letter; for one that the font lacks, a box.
func glyph(f font.Face, r rune, at vg.Point) (outline vg.Path) {
	const em = 1000
	index, err := f.Face.GlyphIndex(nil, r)
	if err != nil {
		return nil
	}
	segments, err := f.Face.LoadGlyph(nil, index, fixed.I(em), nil)
	if err != nil {
		return nil
	}
	place := func(p fixed.Point26_6) vg.Point {
		return at.Add(point(float64(p.X), float64(-p.Y)).Scale(f.Font.Size / vg.Length(fixed.I(em))))
	}
	var last vg.Point
	for _, s := range segments {
		switch to := place(s.Args[0]); s.Op {
		case sfnt.SegmentOpMoveTo:
			outline.Move(to)
		case sfnt.SegmentOpQuadTo: // PDF has only cubic curves.
			end := place(s.Args[1])
			outline.CubeTo(last.Add(to.Scale(2)).Scale(1.0/3), end.Add(to.Scale(2)).Scale(1.0/3), end)
		default: // TrueType has nothing else but lines.
			outline.Line(to)
		}
		last = outline[len(outline)-1].Pos
	}
	return outline
}
