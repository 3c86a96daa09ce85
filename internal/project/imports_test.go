package project_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var tree = os.DirFS("../..")

func read(t *testing.T, name string) string {
	t.Helper()
	content, err := fs.ReadFile(tree, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// layers gives each folder in the architecture's table its row.
type layers map[string]int

func readLayers(t *testing.T) layers {
	_, table, _ := strings.Cut(read(t, "docs/architecture.md"), "## Packages")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := layers{}
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]+\|`).FindAllString(table, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			rows[name[1]] = row
		}
	}
	return rows
}

// entry is the nearest folder around a package that the table lists, or ".".
func (l layers) entry(pkg string) string {
	for _, listed := l[pkg]; !listed && pkg != "."; _, listed = l[pkg] {
		pkg = path.Dir(pkg)
	}
	return pkg
}

func TestImportsPointDownTheTable(t *testing.T) {
	rows, checked := readLayers(t), 0
	err := fs.WalkDir(tree, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "testdata/") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, read(t, name), parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := rows.entry(path.Dir(name))
		if from == "." {
			t.Errorf("docs/architecture.md does not list the package of %s", name)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if pkg, ours := strings.CutPrefix(imported, "thalweg/"); ours {
				checked++
				if to := rows.entry(pkg); to != from && rows[to] <= rows[from] {
					t.Errorf("%s imports %s, which is not below %s in docs/architecture.md", name, pkg, from)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
