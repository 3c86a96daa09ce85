package page

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"sync"

	"thalweg/internal/plot"
)

// Page is a title over some sections.
type Page struct {
	// Kind stands above the title, and says what the title names: "Run", "Lab".
	Kind, Title string
	Status      Cell
	Lead        string
	// Alert is what the reader must not miss, such as why a run diverged.
	Alert    string
	Sections []Section
}

// Section shows whichever of its parts are given, in this order.
type Section struct {
	Title, Note string
	Facts       []Fact
	Table       Table
	Charts      []plot.Chart
	Quotes      []Fact
	// Code is text to copy, such as a command.
	Code []Fact
	// List is for many short facts, such as settings.
	List []Fact
	// Folded hides the section until its title is clicked.
	Folded bool
}

// Fact is a named value.
type Fact struct{ Name, Value string }

// Table is rows under a header.
type Table struct {
	Header []string
	Rows   [][]Cell
}

// Cell is text, as a badge if it has a tone.
type Cell struct {
	Text string
	Tone Tone
	// Key, if given, puts a dot in the color of a series before the text.
	Key *plot.Color
}

// Tone colors a badge.
type Tone string

// The tones.
const (
	Good    Tone = "good"
	Bad     Tone = "bad"
	Neutral Tone = "neutral"
)

// Cells makes plain cells.
func Cells(texts ...string) (cells []Cell) {
	for _, text := range texts {
		cells = append(cells, Cell{Text: text})
	}
	return cells
}

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	styles string

	// Parsing waits for the first page, so that a program starts no slower.
	document = sync.OnceValues(func() (*template.Template, error) { return template.New("page").Parse(markup) })
)

// HTML renders the page.
func (p Page) HTML() ([]byte, error) {
	t, err := document()
	if err != nil {
		return nil, err
	}
	// The browser is told to fetch nothing, and to run no script but this one.
	hash := sha256.Sum256([]byte(plot.Script))
	var text bytes.Buffer
	err = t.Execute(&text, struct {
		Page
		Styles     template.CSS
		Script     template.JS
		ScriptHash string
	}{p, template.CSS(styles + plot.Styles()), template.JS(plot.Script), base64.StdEncoding.EncodeToString(hash[:])})
	return text.Bytes(), err
}
