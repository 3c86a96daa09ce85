package page_test

import (
	"fmt"
	"log"
	"regexp"
	"strings"
	"testing"

	"thalweg/internal/page"
	"thalweg/internal/plot"
)

func Example() {
	p := page.Page{Kind: "Run", Title: "a < b", Sections: []page.Section{{Facts: []page.Fact{{Name: "Steps", Value: "500"}}}}}
	content, err := p.HTML()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", regexp.MustCompile(`<title>.*</title>`).Find(content))
	// Output: <title>a &lt; b · Thalweg</title>
}

func TestEveryStringStaysText(t *testing.T) {
	const text = `"></script><made>`
	facts, axis := []page.Fact{{Name: text, Value: text}}, plot.Axis{Label: text, Names: []string{text}}
	chart := plot.Chart{
		Title: text, Note: text, X: axis, Y: axis, Marks: []plot.Mark{{Label: text}, {Label: text, Level: true}},
		Series: []plot.Series{{Name: text + "!", X: []float64{0}, Y: []float64{0}}},
	}
	section := page.Section{
		Title: text, Note: text, Facts: facts, Quotes: facts, Code: facts, List: facts, Charts: []plot.Chart{chart},
		Table: page.Table{Header: []string{text}, Rows: [][]page.Cell{page.Cells(text)}},
	}
	folded := section
	folded.Folded = true
	p := page.Page{Kind: text, Title: text, Status: page.Cell{Text: text, Tone: text}, Lead: text, Alert: text, Sections: []page.Section{section, folded}}
	content, err := p.HTML()
	if err != nil {
		t.Fatal(err)
	}
	if got := string(content); strings.Contains(got, "<made") || !strings.Contains(got, "&lt;made&gt;") {
		t.Errorf("text became markup in:\n%s", got)
	}
}

func TestABrokenChartFailsThePage(t *testing.T) {
	chart := plot.Chart{Title: "Loss", Series: []plot.Series{{X: []float64{1}}}}
	if _, err := (page.Page{Sections: []page.Section{{Charts: []plot.Chart{chart}}}}).HTML(); err == nil || !strings.Contains(err.Error(), `chart "Loss"`) {
		t.Errorf("got %v", err)
	}
}
