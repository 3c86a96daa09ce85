package plot

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

var (
	//go:embed web.html
	markup string
	//go:embed web.css
	styles string

	// Script shows values under the pointer. A page holds it once, after its charts.
	//
	//go:embed web.js
	Script string
)

// Styles is the style sheet of a page with charts. It draws on the page's own
// variables --ink, --muted, --card and --line.
func Styles() string {
	var sheet strings.Builder
	sheet.WriteString(styles)
	for i, c := range palette {
		fmt.Fprintf(&sheet, ".c%d{color:#%06x}@media screen and (prefers-color-scheme:dark){.c%[1]d{color:#%06[3]x}}\n", i, c.light, c.dark)
	}
	return sheet.String()
}

// Class is the class in [Styles] that gives text this color.
func (c Color) Class() string { return "c" + strconv.Itoa(c.index()) }

// Parsing waits for the first chart, so that a program starts no slower.
var figure = sync.OnceValues(func() (*template.Template, error) {
	return template.New("figure").Funcs(template.FuncMap{
		"percent": func(place float64) string { return strconv.FormatFloat(100*place, 'f', 2, 64) + "%" },
		"svg":     svgPath,
	}).Parse(markup)
})

// HTML draws the chart as an element that fills the width it is given, while
// its text keeps its size. The page needs [Styles] and [Script].
func (c Chart) HTML() (template.HTML, error) {
	s, err := c.layOut()
	if err != nil {
		return "", err
	}
	t, err := figure()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	err = t.Execute(&text, s)
	return template.HTML(text.String()), err
}

// webUnits is the side of the unit square in the coordinates of web.html and web.js.
const webUnits = 10000

func toWeb(place float64) int64 { return int64(math.Round(place * webUnits)) }

// svgPath holds nothing but numbers, so it needs no escaping.
func svgPath(s shape) template.HTML {
	var d []byte
	for _, path := range s.paths {
		for i, p := range path {
			command := byte(' ')
			if i == 0 || s.Dotted {
				command = 'M'
			}
			d = strconv.AppendInt(append(d, command), toWeb(float64(p.X)), 10)
			d = strconv.AppendInt(append(d, ' '), toWeb(float64(1-p.Y)), 10)
			if s.Dotted {
				d = append(d, "h.01"...) // Round caps make a disc of it, however the square is stretched.
			}
		}
	}
	paint := fmt.Sprintf(`stroke-width="%g"`, s.Width)
	if s.Filled {
		paint = `class="area"`
	} else if s.Dashes != nil {
		paint += fmt.Sprintf(` stroke-dasharray="%s"`, strings.Trim(fmt.Sprint(s.Dashes), "[]"))
	}
	return template.HTML(fmt.Sprintf(`<path %s opacity="%g" d="%s"/>`, paint, s.Opacity, d))
}

// TickWidth is the length of the longest label on the vertical axis.
func (s *scene) TickWidth() (width int) {
	for _, t := range s.Up.Ticks {
		width = max(width, utf8.RuneCountInString(t.Label))
	}
	return width
}

// readout is what web.js knows of a series: places, and the text for each.
type readout struct {
	Name   string   `json:"name"`
	Class  string   `json:"color"`
	Joined bool     `json:"joined"`
	Across []int64  `json:"across"`
	Up     []int64  `json:"up"` // -1 for a value that is not drawn
	X      []string `json:"x"`
	Y      []string `json:"y"`
}

// Readouts is the data of web.js.
func (s *scene) Readouts() any {
	all, planar := []readout{}, false
	for _, l := range s.Layers {
		r := readout{Name: l.Name, Class: l.Color.Class(), Joined: l.Style != Dots}
		for _, i := range l.kept {
			across, up := s.Across.place(l.X[i]), s.Up.place(l.Y[i])
			if !inside(across) {
				continue
			}
			if !inside(up) {
				up = -1.0 / webUnits
			}
			y := s.Y.text(l.Y[i])
			if l.Low != nil {
				y += fmt.Sprintf(" (%s to %s)", s.Y.text(l.Low[i]), s.Y.text(l.High[i]))
			}
			r.Across, r.Up = append(r.Across, toWeb(across)), append(r.Up, toWeb(up))
			r.X, r.Y = append(r.X, s.X.text(l.X[i])), append(r.Y, y)
		}
		if r.X != nil {
			all, planar = append(all, r), planar || !rising(l.X)
		}
	}
	return map[string]any{"label": s.X.Label, "planar": planar, "series": all}
}

func (a Axis) text(v float64) string {
	if v != math.Trunc(v) || math.Abs(v) >= 1e12 {
		return Number(v, 5)
	}
	if v >= 0 && v < float64(len(a.Names)) {
		return a.Names[int(v)]
	}
	return strconv.FormatInt(int64(v), 10)
}
