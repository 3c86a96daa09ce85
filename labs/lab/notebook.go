package lab

import (
	"io"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/train/console"
	"thalweg/train/run"
)

// Notebook is what a lab is told, and where it writes what it finds. It is for
// one goroutine at a time.
type Notebook struct {
	// Quick asks for a size that takes seconds. The claims must suit that size.
	Quick bool
	// Dir is the lab's folder, where it may keep more, such as a sweep's trials.
	Dir string
	// Console shows progress.
	Console *console.Console
	// Log is where Console prints, for a run or a sweep to show its own. It may be nil.
	Log io.Writer

	seeds    *int
	claims   []Claim
	results  map[string]any
	sections []page.Section
	figures  []figure
}

type figure struct {
	name  string
	chart plot.Chart
}

// Seeds is the number of seeds to run, counted from seed 0: what the user asked
// for, or else the lab's usual number.
func (n *Notebook) Seeds(usual int) int {
	if n.seeds != nil {
		return *n.seeds
	}
	return usual
}

// Claim records a statement, and whether the measured value bears it out.
func (n *Notebook) Claim(statement string, expected Expectation, measured float64) {
	n.claims = append(n.claims, Claim{statement, expected.text, run.Float(measured), expected.holds(measured)})
}

// Result stores a value under a key of the results. JSON must be able to encode
// it: use [run.Float] for a number that may not be finite.
func (n *Notebook) Result(key string, value any) { n.results[key] = value }

// Section starts a part of the page, for the plots and the table that follow.
func (n *Notebook) Section(title, note string) {
	n.sections = append(n.sections, page.Section{Title: title, Note: note})
}

func (n *Notebook) section() *page.Section {
	if len(n.sections) == 0 {
		n.Section("", "")
	}
	return &n.sections[len(n.sections)-1]
}

// Plot puts a chart on the page, and into name.pdf, name.png and name.csv. A
// name is made of lower-case letters, digits and hyphens.
func (n *Notebook) Plot(name string, chart plot.Chart) {
	n.section().Charts = append(n.section().Charts, chart)
	n.figures = append(n.figures, figure{name, chart})
}

// Table puts a table on the page.
func (n *Notebook) Table(table page.Table) {
	if n.section().Table.Rows != nil {
		n.Section("", "")
	}
	n.section().Table = table
}
