package data

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

func classify(data string) ExampleOptions {
	return ExampleOptions{Data: data, Takes: Table, Task: Classify}
}

func mustOpenExamples(t testing.TB, o ExampleOptions) *Dataset {
	t.Helper()
	d, err := OpenExamples(t.Context(), o)
	check(t, err)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

// stored returns the encoding as a later process reads it.
func stored(t *testing.T, d *Dataset) *Encoding {
	t.Helper()
	saved, err := json.Marshal(d.Encoding)
	check(t, err)
	e, err := ParseEncoding(saved)
	check(t, err)
	return e
}

func mustEvaluateOn(t *testing.T, data string, trained *Dataset) *Dataset {
	t.Helper()
	d, err := OpenAllExamples(t.Context(), ExampleOptions{Data: data, Encoding: stored(t, trained)})
	check(t, err)
	t.Cleanup(func() { check(t, d.Close()) })
	return d
}

func wantExamplesRefused(t *testing.T, o ExampleOptions, words ...string) {
	t.Helper()
	_, err := OpenExamples(t.Context(), o)
	for _, word := range words {
		if !usage.Is(err) || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want a refusal with %q", err, word)
		}
	}
}

func contents(e *Examples) (inputs, targets []float64) {
	inputs, targets = make([]float64, e.Len()*e.encoding.Features()), make([]float64, e.Len())
	Fill(e.InOrder(), 0, inputs, targets)
	return inputs, targets
}

func shown(e *Examples) string { return fmt.Sprint(contents(e)) }

// mirror serves real files by their base names.
func mirror(t *testing.T, folder string) {
	dir := testenv.Data(t, folder)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, filepath.Join(dir, path.Base(r.URL.Path)))
	}))
	t.Cleanup(server.Close)
	testenv.Isolate(t)
	t.Setenv("TRAIN_MIRROR", server.URL)
}

func occurrences[T comparable](all []T, value T) (n int) {
	for _, v := range all {
		if v == value {
			n++
		}
	}
	return n
}

func TestA9A(t *testing.T) {
	mirror(t, "a9a")
	set, err := Fetch(t.Context(), Options{Data: "a9a"})
	if err != nil || set.Kind != Table || set.Cached != 3_494_503 {
		t.Fatal(set, err)
	}
	o := classify("a9a")
	o.Offline = true
	d := mustOpenExamples(t, o)
	got := fmt.Sprint(d.Classes, d.Train.Len(), occurrences(d.Train.Labels(), 1), d.Val.Len(), occurrences(d.Val.Labels(), 1), d.Val.Matrix().Cols, d.Val.Matrix().Sparse())
	if got != "[-1 1] 32561 7841 16281 3846 123 true" {
		t.Error(got)
	}
	if mustOpenExamples(t, classify(testenv.Data(t, "a9a"))).Hash != d.Hash {
		t.Error("the download differs from the files")
	}
}

func TestAdult(t *testing.T) {
	mirror(t, "adult")
	o := classify("adult")
	o.Raw = "sex"
	d := mustOpenExamples(t, o)
	got := fmt.Sprint(d.Classes, d.Shape, d.Train.Len(), occurrences(d.Train.Labels(), 1), d.Val.Len(), occurrences(d.Val.Labels(), 1), occurrences(d.Train.Raw(), "Female"))
	if got != "[<=50K >50K] [108] 32561 7841 16281 3846 10771" {
		t.Error(got)
	}
	// The first person is 39. pandas gives the ages a mean of 38.5816 and a deviation of 13.6402.
	if age := d.Train.Matrix().Values[0]; d.FeatureName(0) != "age" || math.Abs(age-(39-38.5816)/13.6402) > 1e-5 {
		t.Error(age)
	}
	if !slices.Equal(mustEvaluateOn(t, testenv.Data(t, "adult", "adult.test"), d).Val.Matrix().Values, d.Val.Matrix().Values) {
		t.Error("the stored encoding reads the test file in another way")
	}
	o.Target = "sex"
	if text := mustOpenExamples(t, o).Describe(); strings.Contains(text, `"income" has a category unseen`) || !strings.Contains(text, `"Female", "Male"`) {
		t.Error(text)
	}
}

func TestLIBSVMSplitsShareWidthBaseAndClasses(t *testing.T) {
	testenv.Isolate(t)
	for _, labels := range [][2]string{{"0", "1"}, {"1", "2"}, {"-1", "+1"}, {"9", "10.0"}} {
		d := mustOpenExamples(t, classify(files{
			"d":   labels[1] + " 1:5 3:6\n" + labels[0] + "\t2:7\n",
			"d.t": labels[1] + " qid:4 0:8 # narrower\n" + labels[1] + " 9:1\n",
		}.write(t)))
		if got := shown(d.Train) + shown(d.Val); got != "[0 5 0 6 0 0 7 0] [1 0][8 0 0 0 0 0 0 0] [1 1]" || !strings.Contains(d.Describe(), "beyond the 4 features") {
			t.Error(labels, got, d.Describe())
		}
	}
	d := mustOpenExamples(t, classify(writeFile(t, "d", "1 1:1\n0 100000:2\n")))
	if m := d.Train.Matrix(); m.Cols != 100_000 || len(m.Values) != 2 || d.Val != nil {
		t.Error(d.Describe())
	}
	o := ExampleOptions{Data: writeFile(t, "new", "1 0:1\n"), Encoding: stored(t, d)}
	wantExamplesRefused(t, o, "new:1", "from 1")
}

const people = "age,city,y\n20,Bern,no\n30,Oslo,yes\n40,Bern,yes\n"

func TestTableHashDependsOnTheRowsAlone(t *testing.T) {
	testenv.Isolate(t)
	d := mustOpenExamples(t, classify(writeFile(t, "a.csv", people)))
	for name, content := range map[string]string{
		"b.csv.gz": gzipped(people),
		"c.tar.gz": files{"README": "x", "c.csv": people}.tarGz(t, "folder/"),
		"d.txt":    "\ufeff" + strings.NewReplacer("\n", "\r\n", ",", ";").Replace(people),
	} {
		if mustOpenExamples(t, classify(writeFile(t, name, content))).Hash != d.Hash {
			t.Error(name)
		}
	}
	o := classify(writeFile(t, "a.csv", people))
	if o.Encoding = stored(t, d); mustOpenExamples(t, o).Hash != d.Hash {
		t.Error("the stored encoding changes the hash")
	}
	if mustOpenExamples(t, classify(writeFile(t, "a.csv", strings.Replace(people, "30", "31", 1)))).Hash == d.Hash {
		t.Error("an edit goes unnoticed")
	}
}

func TestTargets(t *testing.T) {
	testenv.Isolate(t)
	o := ExampleOptions{Data: writeFile(t, "a.csv", people), Takes: Table, Task: Regress}
	wantExamplesRefused(t, o, "a.csv:2", `"y" is "no"`, "--target")
	o.Target = "height"
	wantExamplesRefused(t, o, `no column "height"`, `"age", "city", "y"`)
	for _, o.Target = range []string{"age", "1"} {
		if d := mustOpenExamples(t, o); shown(d.Train) != "[1 0 1 0 0 1 0 1 1 0 0 1] [20 30 40]" || d.Classes != nil {
			t.Error(shown(d.Train))
		}
	}
	wantExamplesRefused(t, classify(writeFile(t, "a.csv", "x,y\n1,0.1\n2,0.7\n3,0.3\n")), "no classes", "tanh-net")
	wantExamplesRefused(t, classify(writeFile(t, "a.csv", "x,y\n1,a\n2,a\n")), `the class "a"`, "two or more")
	wantExamplesRefused(t, classify(files{"train.csv": people, "test.csv": "age,city,y\n1,Bern,maybe\n"}.write(t)), "test.csv:2", `"maybe"`, `"no", "yes"`)
}

func TestTuningNeverValidatesOnATestSplit(t *testing.T) {
	testenv.Isolate(t)
	rows := func(from, to int) string {
		text := "x,y\n"
		for i := from; i < to; i++ {
			text += fmt.Sprintf("%d,%d\n", i, i%2)
		}
		return text
	}
	dir := files{"train.csv": rows(0, 100), "test.csv": rows(100, 107)}.write(t)
	for _, o := range []ExampleOptions{{Data: dir}, {Data: filepath.Join(dir, "train.csv"), Val: filepath.Join(dir, "test.csv")}} {
		o.Takes, o.Task = Table, Classify
		if d := mustOpenExamples(t, o); d.Train.Len() != 100 || d.Val.Len() != 7 || d.Test != nil {
			t.Error(d.Describe())
		}
		o.Tuning = true
		d := mustOpenExamples(t, o)
		both := slices.Sorted(slices.Values(slices.Concat(d.Train.Matrix().Values, d.Val.Matrix().Values)))
		if d.Val.Len() != 10 || d.Test.Len() != 7 || len(slices.Compact(both)) != 100 || both[99] != 99 {
			t.Error(d.Describe())
		}
	}
	dir = files{"train.csv": rows(0, 9), "valid.csv": rows(9, 12), "test.csv": rows(12, 14)}.write(t)
	if d := mustOpenExamples(t, classify(dir)); d.Train.Len() != 9 || d.Val.Len() != 3 || d.Test.Len() != 2 || mustEvaluateOn(t, dir, d).Val.Len() != 14 {
		t.Error(d.Describe())
	}
}

func TestTheWrongKindOfDataIsNamed(t *testing.T) {
	testenv.Isolate(t)
	story, sheet := writeFile(t, "a.txt", saved(tales("fox", 40))), writeFile(t, "a.csv", people)
	pictures := writeFile(t, "p.tgz", twoClasses(t).tarGz(t, ""))
	for data, want := range map[string]Kind{
		story: Text, sheet: Table, pictures: Images, "mnist": Images, "adult": Table, "shakespeare": Text,
		writeFile(t, "a9a", "+1 3:1\n"): Table, writeFile(t, "verse", "Genesis 1:1\nIn the beginning\n"): Text,
	} {
		if got, err := KindOf(t.Context(), data); got != want || err != nil {
			t.Error(data, got, err)
		}
	}
	wantRefusal(t, small(pictures), "holds images", "cifar-cnn")
	wantRefusal(t, small("cifar10"), "holds images")
	wantRefusal(t, small(sheet), "holds a table", "logreg")
	wantExamplesRefused(t, classify(story), "holds text")
	wantExamplesRefused(t, classify("tinystories"), "holds text")
	wantExamplesRefused(t, ExampleOptions{Data: sheet, Takes: Images, Task: Classify}, "takes images")
	wantExamplesRefused(t, ExampleOptions{Data: pictures, Takes: Table, Task: Regress}, "predicts a number")
	wantExamplesRefused(t, ExampleOptions{Data: pictures, Takes: Images, Task: Classify, Standardize: true}, "--standardize")
	wantExamplesRefused(t, ExampleOptions{Data: pictures, Val: sheet, Takes: Table, Task: Classify}, "--val", "holds a table")
	wantExamplesRefused(t, classify(t.TempDir()), "no data files")
	wantExamplesRefused(t, classify(files{"test.csv": people}.write(t)), "held out")
}

func TestStoredEncodings(t *testing.T) {
	testenv.Isolate(t)
	// Runs hold encodings like this one, so it must always be read this way.
	const first = `{"format":1,"kind":"table","shape":[3],"classes":["no","yes"],"schema":{"format":"CSV","width":3,"sparse":false,"columns":[` +
		`{"name":"age","role":"number","mean":30},{"name":"city","role":"category","categories":["Bern","Oslo"]},{"name":"y","role":"target"}],` +
		`"named":true,"scales":[{"feature":0,"mean":30,"deviation":10}]}}`
	e, err := ParseEncoding([]byte(first))
	check(t, err)
	if d := mustOpenExamples(t, ExampleOptions{Data: writeFile(t, "a.csv", people), Encoding: e}); shown(d.Train) != "[-1 1 0 0 0 1 1 1 0] [0 1 1]" {
		t.Error(shown(d.Train))
	}
	for damaged, want := range map[string]string{
		`{"format":2,"shape":"new"}`: "format 2", first[:40]: "damaged", "null": "damaged",
		strings.Replace(first, `"feature":0`, `"feature":3`, 1): "damaged", strings.Replace(first, `"Bern",`, "", 1): "damaged",
	} {
		if _, err := ParseEncoding([]byte(damaged)); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Error(damaged, err)
		}
	}
}

func BenchmarkOpenTable(b *testing.B) {
	testenv.Isolate(b)
	for _, name := range []string{"a9a", "adult"} {
		b.Run(name, func(b *testing.B) {
			o := classify(testenv.Data(b, name))
			b.ReportAllocs()
			for b.Loop() {
				_, err := OpenExamples(b.Context(), o)
				check(b, err)
			}
		})
	}
}
