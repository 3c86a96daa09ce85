package plot

import (
	"bytes"
	"encoding/csv"
	"encoding/xml"
	"errors"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func must(t interface{ Fatal(...any) }, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func ramp(n int) (x []float64) {
	for i := range n {
		x = append(x, float64(i))
	}
	return x
}

func TestNumber(t *testing.T) {
	for want, v := range map[string]float64{
		"0": 0, "0.0025": 0.0025, "1235": 1234.56, "123500": 123456, "1.235e6": 1234567, "3e-7": 3e-7,
		"-1.5e-4": -1.5e-4, "1": 0.99999, "NaN": math.NaN(), "+Inf": math.Inf(1),
	} {
		if got := Number(v, 4); got != want {
			t.Errorf("%v reads %q, want %q", v, got, want)
		}
	}
}

func TestTicks(t *testing.T) {
	for _, c := range []struct {
		axis   Axis
		values []float64
		want   string
	}{
		{Axis{}, []float64{0, 1000}, "0 200 400 600 800 1000"},
		{Axis{}, []float64{0, 2}, "0 1 2"},
		{Axis{}, []float64{0, 50000}, "0 10k 20k 30k 40k 50k"},
		{Axis{}, []float64{0.84501, 0.84549}, "0.8451 0.8452 0.8453 0.8454"},
		{Axis{}, nil, "-1 0 1"},
		{Axis{Scale: Log}, []float64{1e-5, 1}, "1e-5 1e-4 0.001 0.01 0.1 1"},
		{Axis{Scale: Log}, []float64{-2, 0}, "-2 -1 0"},
		{Axis{Scale: Auto}, []float64{1, 50}, "1 2 5 10 20 50"},
		{Axis{Scale: Auto}, []float64{2, 8}, "2 3 4 5 6 7 8"},
		{Axis{Scale: Auto}, []float64{-100, 1, 500}, "-100 0 100 200 300 400 500"},
		{Axis{Max: new(4.0)}, []float64{0, 1e30}, "0 1 2 3 4"},
		{Axis{Names: []string{"a", "b"}}, []float64{0, 1}, "a b"},
	} {
		var e extent
		e.add(c.values...)
		var labels []string
		for _, tick := range newRuler(c.axis, e, 0, 0).Ticks {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != c.want {
			t.Errorf("%v on %+v: got %s, want %s", c.values, c.axis, got, c.want)
		}
	}
}

func TestAnyNumbersStayInsideThePlane(t *testing.T) {
	odd := []float64{0, 1, -1, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64, math.SmallestNonzeroFloat64}
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(-3, 3), rapid.SampledFrom(odd))
	rapid.Check(t, func(t *rapid.T) {
		axis := func() Axis {
			return Axis{Scale: Scale(rapid.IntRange(0, 2).Draw(t, "scale")), Min: rapid.Ptr(number, true).Draw(t, "min"), Max: rapid.Ptr(number, true).Draw(t, "max")}
		}
		n := rapid.IntRange(0, 8).Draw(t, "points")
		list := rapid.SliceOfN(number, n, n)
		series := Series{X: list.Draw(t, "x"), Y: list.Draw(t, "y"), Style: Style(rapid.IntRange(0, int(Noisy)).Draw(t, "style"))}
		if rapid.Bool().Draw(t, "banded") {
			series.Low, series.High = list.Draw(t, "low"), list.Draw(t, "high")
		}
		chart := Chart{X: axis(), Y: axis(), Series: []Series{series}, Marks: []Mark{{At: number.Draw(t, "mark"), Level: n%2 == 0}}}
		s, err := chart.layOut()
		must(t, err)
		for _, shape := range append(s.Layers[0].Shapes, s.Grid()) {
			for _, p := range slices.Concat(shape.paths...) {
				if !inside(float64(p.X)) || !inside(float64(p.Y)) {
					t.Fatalf("a point at %v", p)
				}
			}
		}
		_, err = chart.HTML()
		must(t, err)
	})
}

func TestThinningKeepsSpikesAndGaps(t *testing.T) {
	const n, up, down, gap = 200_000, 77_777, 77_778, 150_001
	y := slices.Repeat([]float64{1}, n)
	y[up], y[down], y[gap] = 9, -9, math.NaN()
	s, err := Chart{Series: []Series{{X: ramp(n), Y: y}}}.layOut()
	must(t, err)
	l := s.Layers[0]
	for _, i := range []int{0, up, down, gap, n - 1} {
		if !slices.Contains(l.kept, i) {
			t.Errorf("point %d is lost", i)
		}
	}
	if len(l.kept) > 3000 || len(l.Shapes[0].paths) != 2 || s.Caption != "Values left out: 1 not finite." {
		t.Errorf("%d points in %d stretches, over %q", len(l.kept), len(l.Shapes[0].paths), s.Caption)
	}
}

func TestRunningMeanIsSteadyAtTheEnd(t *testing.T) {
	means := runningMean(slices.Repeat([]float64{0, 1}, 500), 10)
	if end := means[900:]; means[0] != 0 || slices.Min(end) < 0.45 || slices.Max(end) > 0.55 {
		t.Errorf("from %v to %v", means[0], end)
	}
}

func TestSpreadHasAGapWhereARunHasEnded(t *testing.T) {
	s := Spread("", 0, ramp(3), [][]float64{{1, 2, 3}, {3, 6}})
	if got := fmt.Sprint(s.Y, s.Low, s.High); got != "[2 4 NaN] [1 2 NaN] [3 6 NaN]" {
		t.Error(got)
	}
}

var sample = Chart{
	Title: `Loss <b> & "é"`, Note: "At η = 1.", X: Axis{Label: "step"}, Y: Axis{Label: "=loss"},
	Series: []Series{
		{Name: "=1+1", X: ramp(3), Y: []float64{1.0 / 3, -2, math.NaN()}},
		{Name: "a, \"b\"\n", X: ramp(2), Y: []float64{1, 2}, Low: []float64{0, 1}, High: []float64{2, 3}, Color: 1},
	},
	Marks: []Mark{{Label: "limit", At: 2.5, Level: true}},
}

func written(t *testing.T, write func(io.Writer) error) *bytes.Buffer {
	var content bytes.Buffer
	must(t, write(&content))
	return &content
}

func TestCSVHasEveryDigitAndNoFormula(t *testing.T) {
	rows, err := csv.NewReader(written(t, sample.CSV)).ReadAll()
	must(t, err)
	want := `[["series" "step" "'=loss" "low" "high"] ["'=1+1" "0" "0.3333333333333333" "" ""] ["'=1+1" "1" "-2" "" ""] ["'=1+1" "2" "NaN" "" ""] ` +
		`["a, \"b\"\n" "0" "1" "0" "2"] ["a, \"b\"\n" "1" "2" "1" "3"]]`
	if got := fmt.Sprintf("%q", rows); got != want {
		t.Error(got)
	}
}

func TestPNGShowsEachSeries(t *testing.T) {
	picture, err := png.Decode(written(t, sample.PNG))
	must(t, err)
	counts := map[uint32]int{}
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			r, g, b, _ := picture.At(x, y).RGBA()
			counts[r>>8<<16|g>>8<<8|b>>8]++
		}
	}
	for color, drawn := range []bool{true, true, false} {
		if count := counts[palette[Color(color).index()].light]; count > 200 != drawn {
			t.Errorf("%d pixels of color %d", count, color)
		}
	}
}

func TestSVGIsWellFormed(t *testing.T) {
	var texts []string
	for decoder := xml.NewDecoder(written(t, sample.SVG)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		if text, ok := token.(xml.CharData); ok {
			texts = append(texts, string(text))
		}
	}
	if !slices.Contains(texts, sample.Title) {
		t.Errorf("no title in %q", texts)
	}
}

func TestPopplerReadsThePDF(t *testing.T) {
	path := filepath.Join(t.TempDir(), "chart.pdf")
	must(t, os.WriteFile(path, written(t, sample.PDF).Bytes(), 0o666))
	if _, err := exec.LookPath("pdftotext"); err != nil {
		t.Skip("pdftotext is not on PATH")
	}
	text, err := exec.CommandContext(t.Context(), "pdftotext", path, "-").CombinedOutput()
	must(t, err)
	if !strings.Contains(string(text), sample.Title) || !strings.Contains(string(text), "limit") {
		t.Errorf("it reads:\n%s", text)
	}
}

func TestUnequalLengthsAreRefused(t *testing.T) {
	for _, s := range []Series{{X: ramp(2), Y: ramp(3)}, {X: ramp(2), Y: ramp(2), Low: ramp(2)}} {
		chart := Chart{Series: []Series{s}}
		for _, write := range []func(io.Writer) error{chart.CSV, chart.PNG, chart.PDF, chart.SVG} {
			if err := write(io.Discard); err == nil || !strings.Contains(err.Error(), "the lengths differ") {
				t.Errorf("%+v: got %v", s, err)
			}
		}
	}
}
