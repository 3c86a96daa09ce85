package lab_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"thalweg/internal/page"
	"thalweg/internal/plot"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
)

type script func(n *lab.Notebook) error

func (script) Validate() error                                    { return nil }
func (s script) Perform(_ context.Context, n *lab.Notebook) error { return s(n) }

func plotting(names ...string) script {
	return func(n *lab.Notebook) error {
		n.Claim("one is positive", lab.Above(0), 1)
		for _, name := range names {
			n.Plot(name, plot.Chart{})
		}
		return nil
	}
}

func perform(t *testing.T, out string, l lab.Lab) (*lab.Outcome, error) {
	return lab.Run(t.Context(), "test", "About.", l, lab.Options{Out: out}, nil)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, elem ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elem...))
	must(t, err)
	return string(content)
}

func names(t *testing.T, dir string) (all []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		all = append(all, entry.Name())
	}
	return all
}

func TestExpectations(t *testing.T) {
	values := []float64{0.9, 1, 1.9, 2, 2.3, math.NaN()}
	for _, c := range []struct {
		expected    lab.Expectation
		text, holds string
	}{
		{lab.Above(1), "above 1", "--+++-"}, {lab.Below(2), "below 2", "+++---"},
		{lab.Between(1, 2), "from 1 to 2", "-+++--"}, {lab.Near(2, 0.1), "2, within 10%", "--++--"},
	} {
		o, _ := perform(t, t.TempDir(), script(func(n *lab.Notebook) error {
			for _, v := range values {
				n.Claim("", c.expected, v)
			}
			return nil
		}))
		for i, claim := range o.Claims {
			if claim.Expected != c.text || claim.Holds != (c.holds[i] == '+') {
				t.Errorf("%s, measuring %v: got %+v", c.text, values[i], claim)
			}
		}
	}
}

func TestFailedClaimStillWritesEverything(t *testing.T) {
	out := t.TempDir()
	o, err := perform(t, out, script(func(n *lab.Notebook) error {
		n.Claim("<b>it converges</b>", lab.Below(1), math.NaN())
		n.Result("steps", 3)
		n.Table(page.Table{Rows: [][]page.Cell{page.Cells("first table")}})
		n.Table(page.Table{Rows: [][]page.Cell{page.Cells("second table")}})
		return plotting("curve")(n)
	}))
	if !errors.Is(err, lab.ErrClaimFailed) || usage.Is(err) {
		t.Fatalf("got %v", err)
	}
	if want := []string{"curve.csv", "curve.pdf", "curve.png", "report.html", "results.json"}; !slices.Equal(names(t, out), want) {
		t.Errorf("the folder holds %v", names(t, out))
	}
	var stored struct {
		Claims  []map[string]any
		Results map[string]float64
	}
	must(t, json.Unmarshal([]byte(read(t, out, "results.json")), &stored))
	if c := stored.Claims[0]; len(c) != 4 || c["claim"] != "<b>it converges</b>" || c["expected"] != "below 1" || c["measured"] != nil || c["holds"] != false || stored.Results["steps"] != 3 {
		t.Errorf("stored %v", stored)
	}
	for _, want := range []string{"&lt;b&gt;it converges", "1 of 2 claims hold", "first table", "second table"} {
		if !strings.Contains(read(t, out, "report.html"), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if !strings.HasPrefix(o.String(), "FAILS  <b>it converges</b>") {
		t.Errorf("printed %s", o)
	}
}

func TestRunningAgainReplacesOnlyThePlots(t *testing.T) {
	out := t.TempDir()
	stopped := errors.New("stopped")
	if _, err := perform(t, out, script(func(n *lab.Notebook) error {
		return errors.Join(stopped, os.WriteFile(filepath.Join(n.Dir, "mine.csv"), nil, 0o666))
	})); !errors.Is(err, stopped) {
		t.Fatalf("got %v", err)
	}
	for _, name := range []string{"old", "new"} {
		_, err := perform(t, out, plotting(name))
		must(t, err)
	}
	if want := []string{"mine.csv", "new.csv", "new.pdf", "new.png", "report.html", "results.json"}; !slices.Equal(names(t, out), want) {
		t.Errorf("the folder holds %v", names(t, out))
	}
}

func TestAnotherFolderIsLeftAlone(t *testing.T) {
	for name, content := range map[string]string{"report.html": "a run's", "results.json": `{"lab": "other"}`} {
		out := t.TempDir()
		must(t, os.WriteFile(filepath.Join(out, name), []byte(content), 0o666))
		for _, path := range []string{out, filepath.Join(out, name)} {
			if _, err := perform(t, path, plotting()); !usage.Is(err) || len(names(t, out)) != 1 || read(t, out, name) != content {
				t.Errorf("%s: got %v, and the folder holds %v", path, err, names(t, out))
			}
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	out := t.TempDir()
	_, err := perform(t, out, plotting())
	must(t, err)
	newer := strings.Replace(read(t, out, "results.json"), `"format": 1`, `"format": 2`, 1)
	must(t, os.WriteFile(filepath.Join(out, "results.json"), []byte(newer), 0o666))
	if _, err := perform(t, out, plotting()); !usage.Is(err) || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

func TestBadFlagsWriteNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	_, badSeeds := lab.Run(t.Context(), "test", "", plotting(), lab.Options{Seeds: new(0)}, nil)
	_, badFlag := perform(t, "", &descent{Rate: -1})
	if !usage.Is(badSeeds) || !usage.Is(badFlag) || names(t, ".") != nil {
		t.Errorf("got %v and %v, and wrote %v", badSeeds, badFlag, names(t, "."))
	}
}

func TestSeeds(t *testing.T) {
	for want, given := range map[int]*int{5: nil, 2: new(2)} {
		_, err := lab.Run(t.Context(), "test", "", script(func(n *lab.Notebook) error {
			n.Claim("the count", lab.Near(float64(want), 0), float64(n.Seeds(5)))
			return nil
		}), lab.Options{Seeds: given, Out: t.TempDir()}, nil)
		must(t, err)
	}
}

func TestFaultyLabsAreErrors(t *testing.T) {
	for name, l := range map[string]script{
		"no claim": func(*lab.Notebook) error { return nil }, "a path": plotting("../x"), "a name twice": plotting("x", "x"),
	} {
		if o, err := perform(t, t.TempDir(), l); err == nil || o != nil {
			t.Errorf("%s: got %v, %v", name, o, err)
		}
	}
}
