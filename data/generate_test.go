package data

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"thalweg/internal/usage"
)

func TestRowsWithoutATargetDecodeToTheirCells(t *testing.T) {
	lines := []string{"3,1000000.125,red", "4,,blue", "9,1000000.75,red", "2,1000000.5,"}
	path := writeFile(t, "rows.csv", "count,when,colour\n"+strings.Join(lines, "\n"))
	d, err := OpenExamples(t.Context(), ExampleOptions{Data: path, Takes: Table, Task: Generate, Standardize: true})
	check(t, err)
	defer d.Close()
	stored, err := json.Marshal(d.Encoding)
	check(t, err)
	encoding, err := ParseEncoding(stored)
	check(t, err)
	if encoding.Task() != Generate || d.Train.Len() != 4 || !slices.Equal(encoding.Fields(), []Field{{"count", false}, {"when", false}, {"colour", true}}) {
		t.Fatalf("got %s with %v", d.Describe(), encoding.Fields())
	}
	rows := make([]float64, 4*d.Features())
	FillRows(d.Train.InOrder(), rows)
	for i, row := range slices.Collect(slices.Chunk(rows, d.Features())) {
		row[0] += 0.1
		if got := strings.Join(encoding.Decode(row), ","); got != lines[i] {
			t.Errorf("got %s, want %s", got, lines[i])
		}
	}
}

func TestGeneratingRefusesTargets(t *testing.T) {
	for _, o := range []ExampleOptions{{Data: writeFile(t, "rows.svm", "1 1:2 2:3\n-1 1:4\n")}, {Data: writeFile(t, "rows.csv", "a,b\n1,2\n"), Target: "a"}} {
		o.Takes, o.Task = Table, Generate
		if _, err := OpenExamples(t.Context(), o); !usage.Is(err) || !strings.Contains(err.Error(), "target") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheMixtureLiesOnItsModes(t *testing.T) {
	d, err := OpenExamples(t.Context(), ExampleOptions{Data: Demo, Takes: Table, Task: Generate})
	check(t, err)
	defer d.Close()
	centres, deviation := DemoModes()
	squares := 0.0
	for i := range d.Train.Len() {
		_, row := d.Train.Matrix().Row(i)
		sin, cos := math.Sincos(float64(i) * math.Pi / 4)
		if c := centres[i%8]; math.Hypot(c[0]-2*cos, c[1]-2*sin) > 1e-4 {
			t.Fatalf("centre %d is %v", i, c)
		}
		dx, dy := row[0]-2*cos, row[1]-2*sin
		squares += dx*dx + dy*dy
	}
	if got := math.Sqrt(squares / 2 / float64(d.Train.Len())); math.Abs(got/deviation-1) > 0.03 {
		t.Errorf("the deviation is %v, want %v", got, deviation)
	}
}
