package table

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

func learn(text string, o Options) (*Schema, *Rows, error) {
	f, err := Read("t.csv", text, Expectation{Names: []string{o.Target}})
	if err != nil {
		return nil, nil, err
	}
	o.Files = []*File{f}
	return Learn([]Part{f.Whole()}, "", o)
}

func encode(s *Schema, text string) (*Rows, error) {
	f, err := Read("new.csv", text, s.Expectation())
	if err != nil {
		return nil, err
	}
	return s.Encode([]Part{f.Whole()}, "")
}

func dense(m *Matrix) [][]float64 {
	rows := make([][]float64, m.Rows)
	for i := range rows {
		rows[i] = make([]float64, m.Cols)
		columns, values := m.Row(i)
		for k, v := range values {
			if m.Sparse() {
				k = int(columns[k])
			}
			rows[i][k] = v
		}
	}
	return rows
}

// show writes the features, then the classes, or else the error.
func show(rows *Rows, err error) string {
	if err != nil {
		return err.Error()
	}
	var classes []string
	for _, t := range rows.Targets {
		classes = append(classes, t.Class())
	}
	return fmt.Sprint(dense(&rows.X), classes)
}

func TestCSVAsSpreadsheetsSaveIt(t *testing.T) {
	const want = "[[1200.5 0 1] [-3 1 0] [0.25 0 1]] [yes no yes]"
	for name, text := range map[string]string{
		"header":          "pay,city,y\n1200.5,Zürich,yes\n-3,Bern,no\n0.25,Zürich,yes\n",
		"no header":       "1200.5,Zürich,yes\n-3,Bern,no\n0.25,Zürich,yes",
		"semicolons":      "pay;city;y\n1200,5;Zürich;yes\n-3;Bern;no\n0,25;Zürich;yes\n",
		"bare semicolons": "1.200,5;Zürich;yes\n-3,0;Bern;no\n0,25;Zürich;yes\n",
		"tabs":            "pay\tcity\ty\n1 200,5\tZürich\tyes\n−3\tBern\tno\n0,25\tZürich\tyes\n",
		"empty rows":      "\npay,city,y\n,,\n1200.5,Zürich,yes\n\n-3,Bern,no\n0.25,Zürich,yes\n,,\n\n",
		"title":           "Pay, by city\n\npay,city,y\n1200.5,Zürich,yes\n-3,Bern,no\n0.25,Zürich,yes\n",
		"padded title":    "Pay in 2024,,\n,,\npay,city,y\n1200.5,Zürich,yes\n-3,Bern,no\n0.25,Zürich,yes\n",
		"hint":            "sep=;\npay;city;y\n1200.5;Zürich;yes\n-3;Bern;no\n0.25;Zürich;yes\n",
		"formatted":       "pay,city,y\n\"$1,200.50\",\"Zürich\",yes\n(3.00),Bern,no\n25%,Zu\u0308rich,yes\n",
		"margins":         ",pay,city,y,\n,1200.5,Zürich,yes,\n,3-,Bern,no\n,０．２５,Zürich,yes,\n",
		"pandas":          ",pay,city,y\n0,1200.5,Zürich,yes\n1,-3,Bern,no\n2,0.25,Zürich,yes\n",
		"as Adult":        "|1x3 Cross validator\n1200.5, Zürich, yes.\n-3, Bern, no.\n0.25, Zürich, yes.\n\n",
		"a total":         "pay,city,y\n1200.5,Zürich,yes\n-3,Bern,no\n0.25,Zürich,yes\n1197.75,Total,\n",
	} {
		if _, rows, err := learn(text, Options{}); show(rows, err) != want {
			t.Errorf("%s: %s", name, show(rows, err))
		}
	}
}

func TestHeadersAreToldFromData(t *testing.T) {
	for text, rows := range map[string]int{
		"colour,y\nred,a\nred,b\n":                 2,
		"red,a\nred,b\nblue,a\n":                   3,
		"0,1,2,3\n5,6,7,0\n5,6,8,1\n":              2,
		"2019,2020,2021,y\n5,6,7,0\n5,6,8,1\n":     2,
		"?,1,0\n5,6,1\n5,6,0\n":                    3,
		"1.5  2.5 a\n 3.5 4.5 b\n5.5 6.5 a \n":     3,
		"size in cm,price in $\n1.5,2\n2.5,3\n":    2,
		"x,y\n\"1,200\",0\n\"3,400\",1\n\"5\",1\n": 3,
	} {
		if _, got, err := learn(text, Options{}); err != nil || got.X.Rows != rows {
			t.Errorf("%q: want %d rows, got %s", text, rows, show(got, err))
		}
	}
}

func TestBadTablesNameTheCause(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                             "t.csv is empty",
		"a,b\n":                           "no rows",
		"1\n2\n":                          "not a table",
		"a,b\n1,x\n2\n3,y\n":              "t.csv:3: the row has 1 fields, but line 1 has 2",
		"1,2,0\n1,2,3,0\n4,5,1\n":         "t.csv:2: the row has 4 fields",
		"age,y\n1,a\n2,b\nold,a\n4,b\n":   `t.csv:4: column "age": "old" is not a number`,
		"inf,9,4,0\n1,2,3,1\n2,3,4,0\n":   `t.csv:1: column "1": "inf" is not a number`,
		"a,y\n1,a\n1e999,b\n2,a\n":        `"1e999" is not a number`,
		"a;y\n1,200;x\n3,400;y\n":         `t.csv:2: "1,200" may be 1200 or 1.2`,
		"a,y\n1,x\n\"2,y\n3,x\n":          "t.csv:3: ",
		"a,y\n1,\n2,?\n":                  "no row with a value",
		"a,y\n,p\n,q\n":                   "no features",
		"1 1099511627776:1\n":             "t.csv:1: the feature index 1099511627776 is above the limit",
		"1 1:1\n1 99999999999999999999:1": "above the limit",
		"1 1:1\n0 2:1 2:1\n":              "t.csv:2: the index 2 follows 2",
		"1 1:1\n0 2:nan\n":                `t.csv:2: "2:nan" is not`,
		"1 1:1\n0 2:\n":                   `"2:" is not`,
		"# two labels\n1,2 1:1\n":         "t.csv:2: the row starts with \"1,2\", but needs exactly one label",
	} {
		if _, _, err := learn(text, Options{}); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestNewFilesAreReadAsTheTrainingRowsWere(t *testing.T) {
	s, rows, err := learn("y,age,city,rooms\na,10,Bern,1\nb,,?,1\na,30,Oslo,4\n", Options{Target: "y"})
	if got := show(rows, err); got != "[[10 0 0 1 0 1] [20 1 1 0 0 1] [30 0 0 0 1 4]] [a b a]" {
		t.Fatal(got)
	}
	var names []string
	for i := range s.Width {
		names = append(names, s.Feature(i))
	}
	if got := strings.Join(names, ","); got != "age,age is missing,city is missing,city=Bern,city=Oslo,rooms" {
		t.Error(got)
	}
	for _, text := range []string{"rooms,extra,city,age,y\nNA,7,Rome,5,b\n", "b,5,Rome,\n"} {
		rows, err = encode(s, text)
		if got := show(rows, err); got != "[[5 0 0 0 0 2]] [b]" || len(rows.Notes) != 2 || !strings.Contains(rows.Notes[0], "unseen") {
			t.Error(got, rows)
		}
	}
	for text, want := range map[string]string{"y,age\na,1\n": `lacks the column "city"`, "1,2\n": "has 2 columns", "1 1:2\n": "is LIBSVM"} {
		if got := show(encode(s, text)); !strings.Contains(got, want) {
			t.Error(got)
		}
	}
}

func TestNamesAreDroppedAndManyCategoriesStaySparse(t *testing.T) {
	text := "name,zip,x,y\n"
	for i := range 2000 {
		text += fmt.Sprintf("person%d,z%d,%d,%d\n", i, i%500, i%2*10, i%2)
	}
	s, rows, err := learn(text, Options{Standardize: true})
	if err != nil || s.Width != 501 || len(rows.X.Values) != 4000 || !strings.Contains(rows.Notes[1], `"name"`) {
		t.Fatal(s, err)
	}
	if _, values := rows.X.Row(1); values[0] != 1 || math.Abs(values[1]-1) > 1e-12 {
		t.Error(values)
	}
}

func TestStandardizing(t *testing.T) {
	for text, want := range map[string]string{
		"a,b,c,y\n100,7,u,0\n300,7,v,1\n":          "[[-1 0 1 0] [1 0 0 1]] [0 1]",
		"0 1:100 2:7\n1 1:300 2:7\n":               "[[-1 0] [1 0]] [0 1]",
		"0 1:100\n1 1:700\n0 5:1\n1 3:-2\n1 5:1\n": "[[0.2 0 0 0 0] [1.4 0 0 0 0] [0 0 0 0 1] [0 0 -1 0 0] [0 0 0 0 1]] [0 1 0 1 1]",
	} {
		s, rows, err := learn(text, Options{Standardize: true})
		if got := show(rows, err); got != want || show(encode(s, text)) != want {
			t.Errorf("%q: %s", text, got)
		}
		if _, rows, _ = learn(text, Options{}); !strings.Contains(rows.Notes[len(rows.Notes)-1], "--standardize") {
			t.Errorf("%q: no hint in %q", text, rows.Notes)
		}
	}
}

func TestLIBSVMAgreesWithScikitLearn(t *testing.T) {
	var samples map[string]struct {
		Error      string
		Multilabel bool
		ZeroBased  bool `json:"zero_based"`
		Shape      [2]int
		Labels     []any
		Rows       [][][2]float64
	}
	expected, err := os.ReadFile(testenv.Data(t, "libsvm-samples", "expected.json"))
	if err != nil || json.Unmarshal(expected, &samples) != nil || len(samples) != 7 {
		t.Fatal(err, samples)
	}
	for name, want := range samples {
		text, err := os.ReadFile(testenv.Data(t, "libsvm-samples", name))
		if err != nil {
			t.Fatal(err)
		}
		s, rows, err := learn(string(text), Options{})
		if refused := want.Error != "" || want.Multilabel; refused != usage.Is(err) {
			t.Fatalf("%s: %v", name, err)
		} else if refused {
			continue
		}
		if [2]int{rows.X.Rows, rows.X.Cols} != want.Shape || want.ZeroBased != (s.IndexBase == 0) {
			t.Errorf("%s: %+v", name, s)
		}
		for i, entries := range want.Rows {
			var got [][2]float64
			columns, values := rows.X.Row(i)
			for k, j := range columns {
				got = append(got, [2]float64{float64(j), values[k]})
			}
			if !slices.Equal(got, entries) || rows.Targets[i].Value != want.Labels[i] {
				t.Errorf("%s, row %d: %v", name, i, got)
			}
		}
	}
}

var finite = rapid.OneOf(rapid.Float64Range(-1e12, 1e12), rapid.Map(rapid.IntRange(-9, 9), func(n int) float64 { return float64(n) }))

func TestWrittenLIBSVMIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width, base := rapid.IntRange(1, 6).Draw(t, "width"), rapid.IntRange(0, 1).Draw(t, "base")
		want := rapid.SliceOfN(rapid.SliceOfN(finite, width, width), 1, 8).Draw(t, "rows")
		gap := rapid.SampledFrom([]string{" ", "\t", "  "}).Draw(t, "gap")
		text := rapid.SampledFrom([]string{"", "# a, b\n\n"}).Draw(t, "start")
		for i, row := range want {
			text += "+1" + rapid.SampledFrom([]string{"", " qid:3"}).Draw(t, "query")
			for j, v := range row {
				if v != 0 || i == 0 {
					text += fmt.Sprintf("%s%d:%v", gap, j+base, v)
				}
			}
			text += rapid.SampledFrom([]string{"\n", " \n", " # 9:9\n"}).Draw(t, "end")
		}
		if _, rows, err := learn(text, Options{}); err != nil || !slices.EqualFunc(dense(&rows.X), want, slices.Equal) {
			t.Fatalf("%q: %s", text, show(rows, err))
		}
	})
}

func TestWrittenCSVIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		width := rapid.IntRange(1, 5).Draw(t, "width")
		want := rapid.SliceOfN(rapid.SliceOfN(finite, width, width), 2, 8).Draw(t, "rows")
		want[1][0] = 0.5 // which settles the decimal mark
		mark := rapid.SampledFrom([]string{".", ","}).Draw(t, "mark")
		var text strings.Builder
		text.WriteString(rapid.SampledFrom([]string{"", "Results\n\n"}).Draw(t, "title"))
		w := csv.NewWriter(&text)
		w.Comma = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator")
		records := [][]string{append([]string{"a b", "c", "d (cm)", "e", "f"}[:width:width], "y")}
		var classes []string
		for _, row := range want {
			var record []string
			for _, v := range row {
				record = append(record, strings.Replace(strconv.FormatFloat(v, 'g', -1, 64), ".", mark, 1))
			}
			classes = append(classes, rapid.SampledFrom([]string{"yes", `a "b"`, "two\nlines", "é"}).Draw(t, "class"))
			records = append(records, append(record, classes[len(classes)-1]))
		}
		if err := w.WriteAll(records[rapid.IntRange(0, 1).Draw(t, "first"):]); err != nil {
			t.Fatal(err)
		}
		if _, rows, err := learn(text.String(), Options{}); show(rows, err) != fmt.Sprint(want, classes) {
			t.Fatalf("%q: %s", text.String(), show(rows, err))
		}
	})
}

func TestAnyTextGivesFiniteRowsOrARefusal(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "\n", "\n", ",", ",", ",", ";", " ", "\t", `"`, "1", "0", "2.5", "1,000", ":", " 3:1", "#", "?", "a", "-", "(", ")", "%", "é", "sep="})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(strings.Join(rapid.SliceOfN(pieces, 0, 20).Draw(t, "text"), "")+"\n", rapid.IntRange(1, 3).Draw(t, "copies"))
		s, rows, err := learn(text, Options{Standardize: rapid.Bool().Draw(t, "standardize")})
		if err != nil && !usage.Is(err) {
			t.Fatal(err)
		}
		if err == nil && (s.Check() != nil || len(rows.Targets) != rows.X.Rows || slices.ContainsFunc(rows.X.Values, math.IsNaN)) {
			t.Fatal(s, rows)
		}
	})
}

func TestShortDecimalsRoundAsParseFloatDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, s := range rapid.SliceOfN(rapid.StringMatching(`-?\d{0,9}\.?\d{0,15}`), 20, 20).Draw(t, "numbers") {
			want, err := strconv.ParseFloat(s, 64)
			if got, ok := plainNumber(s); ok != (err == nil) || math.Float64bits(got) != math.Float64bits(want) {
				t.Fatal(s, got, want)
			}
		}
	})
}

func fuzzTable(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, standardize bool) {
		s, rows, err := learn(text, Options{Standardize: standardize})
		if err != nil {
			if !usage.Is(err) {
				t.Fatal(err)
			}
			return
		}
		if s.Check() != nil || len(rows.Targets) != rows.X.Rows || rows.X.Cols != s.Width {
			t.Fatal(s, rows)
		}
		if slices.ContainsFunc(rows.X.Indices, func(j int32) bool { return j < 0 || int(j) >= s.Width }) {
			t.Fatal(s, rows.X.Indices)
		}
		if _, err := encode(s, text); err != nil && !usage.Is(err) {
			t.Fatal(err)
		}
	})
}

func FuzzCSV(f *testing.F) {
	fuzzTable(f, "a,b,y\n1,\"x\ny\",0\n?,z,1\n", "sep=;\nTitle\n;a;y\n0;1.200,5;u\n1;(3);v\n", "1  2 a\n3 4 \"b\" \n")
}

func FuzzLIBSVM(f *testing.F) {
	fuzzTable(f, "+1 1:0.5 7:-2e3 # c\n-1\tqid:3 0:1\n2\n", "1 1099511627776:1\n")
}

func TestShortcutsAgreeWithTheNotations(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for _, cell := range rapid.SliceOfN(rapid.StringMatching(`-?\d{0,4}\.\d{2,4}`), 20, 20).Draw(t, "cells") {
			want, ok := decimalComma.parse(cell)
			if _, got := readings(cell); ok == math.IsNaN(got) || ok && got != want {
				t.Fatal(cell, got, want)
			}
		}
	})
}

func TestOneCellSettlesTheDecimalMarkOfALongColumn(t *testing.T) {
	text := "x;y\n" + strings.Repeat("1,200;a\n", 1000)
	if _, _, err := learn(text, Options{}); err == nil || !strings.Contains(err.Error(), "t.csv:2:") {
		t.Error(err)
	}
	if _, rows, err := learn(text+"0,5;b\n", Options{}); err != nil || rows.X.Values[0] != 1.2 {
		t.Error(err)
	}
}
