package plot

import (
	"fmt"
	"image/color"
	"io"

	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgpdf"
)

// PDF writes the chart as one page of vector graphics.
func (c Chart) PDF(w io.Writer) (err error) {
	defer func() { // vgpdf panics if it cannot prepare its font in the temporary folder.
		if problem := recover(); problem != nil {
			err = fmt.Errorf("chart %q as PDF: %v", c.Title, problem)
		}
	}()
	return c.print(w, func(width, height vg.Length) vg.CanvasWriterTo { return pdfCanvas{vgpdf.New(width, height)} })
}

// pdfCanvas mends vgpdf's text and its translucent colors.
type pdfCanvas struct{ *vgpdf.Canvas }

// SetColor hands over a color that is not premultiplied, as vgpdf takes it to be.
func (c pdfCanvas) SetColor(paint color.Color) {
	c.Canvas.SetColor(color.RGBA(color.NRGBAModel.Convert(paint).(color.NRGBA)))
}

// FillString encodes text for vgpdf's fonts, which hold only Windows-1252. Text
// with other letters, such as Greek ones, is drawn as outlines.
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
