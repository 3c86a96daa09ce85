package plot

import (
	"image/color"
	"io"
	"math"
	"strings"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

// PNG writes the chart as a picture on a white ground.
func (c Chart) PNG(w io.Writer) error {
	return c.print(w, func(width, height vg.Length) vg.CanvasWriterTo {
		return vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(144))}
	})
}

// SVG writes the chart as vector graphics on a white ground.
func (c Chart) SVG(w io.Writer) error {
	return c.print(w, func(width, height vg.Length) vg.CanvasWriterTo { return vgsvg.New(width, height) })
}

// Sizes on paper, in points.
const (
	pixel                   = 0.75
	paperWidth, planeHeight = 450, 200
	paperMargin             = 12
	textSize, titleSize     = 9, 11.5
	lineHeight              = 13
	swatchWidth             = 14
)

var (
	ink   = color.NRGBA{0x1f, 0x23, 0x28, 0xff}
	muted = color.NRGBA{0x59, 0x63, 0x6e, 0xff}
)

func (c Color) onPaper() color.NRGBA {
	rgb := palette[c.index()].light
	return color.NRGBA{uint8(rgb >> 16), uint8(rgb >> 8), uint8(rgb), 0xff}
}

// print draws twice: first on nothing, to learn how tall the legend and the caption make the page.
func (c Chart) print(w io.Writer, open func(width, height vg.Length) vg.CanvasWriterTo) error {
	s, err := c.layOut()
	if err != nil {
		return err
	}
	height := -sheet{vg.MultiCanvas()}.draw(s, 0)
	canvas := open(paperWidth, height)
	canvas.SetColor(color.White)
	canvas.Fill(vg.Rectangle{Max: vg.Point{X: paperWidth, Y: height}}.Path())
	sheet{canvas}.draw(s, height)
	_, err = canvas.WriteTo(w)
	return err
}

// sheet paints scenes on paper, where y points up.
type sheet struct{ vg.Canvas }

// draw paints downwards from y, and returns where the page ends.
func (p sheet) draw(s *scene, y vg.Length) vg.Length {
	y = p.paragraph(s.Title, titleSize, ink, y-paperMargin+lineHeight-titleSize) - 3
	y = p.legend(s.Legend(), y)
	y = p.paragraph(s.YLabel(), textSize, muted, y-2) - 8

	var gutter vg.Length
	for _, t := range s.Up.Ticks {
		gutter = min(max(gutter, widthOf(t.Label)), paperWidth/3)
	}
	plane := vg.Rectangle{Min: vg.Point{X: paperMargin + gutter + 5, Y: y - planeHeight}, Max: vg.Point{X: paperWidth - 1.5*paperMargin, Y: y}}
	if s.Square {
		plane.Min.Y = y - plane.Size().X
	}
	p.plane(s, plane)

	y = plane.Min.Y - 2*lineHeight
	p.label(s.XLabel(), muted, vg.Point{X: (plane.Min.X + plane.Max.X) / 2, Y: y}, 0.5)
	return p.paragraph(s.Caption, textSize, muted, y-3) - paperMargin + 3
}

func (p sheet) legend(layers []layer, y vg.Length) vg.Length {
	x := vg.Length(math.Inf(1))
	for _, l := range layers {
		width := swatchWidth + 4 + widthOf(l.Name)
		if x+width > paperWidth-paperMargin {
			x, y = paperMargin, y-lineHeight
		}
		box := vg.Rectangle{Min: vg.Point{X: x, Y: y}, Max: vg.Point{X: x + swatchWidth, Y: y + 6}}
		p.paint(box, l.Color.onPaper(), l.Swatch()...)
		p.label(l.Name, ink, vg.Point{X: box.Max.X + 4, Y: y}, 0)
		x += width + 12
	}
	return y
}

func within(box vg.Rectangle, unit vg.Point) vg.Point {
	return box.Min.Add(vg.Point{X: unit.X * box.Size().X, Y: unit.Y * box.Size().Y})
}

func (p sheet) plane(s *scene, box vg.Rectangle) {
	at := func(x, y, right, up float64) vg.Point { return within(box, point(x, y)).Add(point(right, up)) }
	p.paint(box, muted, s.Grid(), shape{pen{Width: 1, Opacity: 1}, [][]vg.Point{{point(0, 0), point(1, 0)}}})
	for _, t := range s.Across.Ticks {
		p.label(t.Label, muted, at(t.At, 0, 0, -lineHeight+1), 0.5)
	}
	for _, t := range s.Up.Ticks {
		p.label(t.Label, muted, at(0, t.At, -5, -textSize/3), 1)
	}
	for _, r := range s.Rules {
		p.paint(box, r.Color.onPaper(), r.Shape())
	}
	for _, l := range s.Layers {
		p.paint(box, l.Color.onPaper(), l.Shapes...)
	}
	for _, r := range s.Rules {
		switch down := -textSize - float64(r.Row*lineHeight); {
		case r.Level:
			p.label(r.Label, r.Color.onPaper(), at(1, r.Place, -3, 3), 1)
		case r.Flipped():
			p.label(r.Label, r.Color.onPaper(), at(r.Place, 1, -4, down), 1)
		default:
			p.label(r.Label, r.Color.onPaper(), at(r.Place, 1, 4, down), 0)
		}
	}
}

// paint stretches shapes from the unit square to a box.
func (p sheet) paint(box vg.Rectangle, c color.NRGBA, shapes ...shape) {
	for _, s := range shapes {
		var outline vg.Path
		width := vg.Length(s.Width * pixel)
		for _, path := range s.paths {
			for i, unit := range path {
				switch at := within(box, unit); {
				case s.Dotted:
					outline = append(outline, disc(at, width/2)...)
				case i == 0:
					outline.Move(at)
				default:
					outline.Line(at)
				}
			}
		}
		if len(outline) == 0 {
			continue
		}
		c.A = uint8(0xff * s.Opacity)
		p.SetColor(c)
		if s.Filled || s.Dotted {
			p.Fill(outline)
			continue
		}
		var dashes []vg.Length
		for _, d := range s.Dashes {
			dashes = append(dashes, vg.Length(d*pixel))
		}
		p.SetLineWidth(width)
		p.SetLineDash(dashes, 0)
		p.Stroke(outline)
	}
}

// disc is made of Bézier curves, since vgpdf strokes an arc that it should fill.
func disc(center vg.Point, radius vg.Length) (path vg.Path) {
	const handle = 0.5523
	from := vg.Point{X: radius}
	path.Move(center.Add(from))
	for range 4 {
		to := vg.Point{X: -from.Y, Y: from.X}
		path.CubeTo(center.Add(from).Add(to.Scale(handle)), center.Add(to).Add(from.Scale(handle)), center.Add(to))
		from = to
	}
	return path
}

// label writes a line of which the given share lies to the left of a point on its baseline.
func (p sheet) label(text string, c color.Color, at vg.Point, share vg.Length) {
	p.SetColor(c)
	p.FillString(face(textSize), vg.Point{X: at.X - share*widthOf(text), Y: at.Y}, oneLine(text))
}

// paragraph wraps text below the baseline y, and returns its last baseline.
func (p sheet) paragraph(text string, size vg.Length, c color.Color, y vg.Length) vg.Length {
	font := face(size)
	p.SetColor(c)
	for words := strings.Fields(oneLine(text)); len(words) > 0; {
		n := 1
		for n < len(words) && font.Width(strings.Join(words[:n+1], " ")) <= paperWidth-2*paperMargin {
			n++
		}
		y -= lineHeight
		p.FillString(font, vg.Point{X: paperMargin, Y: y}, strings.Join(words[:n], " "))
		words = words[n:]
	}
	return y
}
