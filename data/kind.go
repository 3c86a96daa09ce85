package data

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"thalweg/data/internal/images"
	"thalweg/data/internal/source"
	"thalweg/data/internal/table"
	"thalweg/data/internal/text"
	"thalweg/internal/usage"
)

// A Kind is what a data set holds.
type Kind string

// The kinds of data.
const (
	Text   Kind = "text"
	Images Kind = "images"
	Table  Kind = "table"
	Graphs Kind = "graph"
)

func (k Kind) phrase() string {
	if k == Table || k == Graphs {
		return "a " + string(k)
	}
	return string(k)
}

// KindOf says what a named set or a path holds, judging a path by the start of
// its first file. [Demo] takes the kind that is asked of it, and counts as text here.
func KindOf(ctx context.Context, data string) (Kind, error) {
	if s := findSet(data); s != nil {
		return s.kind, nil
	}
	files, err := listData(data)
	if err = errors.Join(err, ctx.Err()); err != nil {
		return "", err
	}
	g, err := glanceAt(files)
	return g.kind, err
}

func listData(data string) ([]source.File, error) {
	if _, err := os.Lstat(data); errors.Is(err, os.ErrNotExist) {
		return nil, usage.Errorf("%q is neither a path nor a named data set (%s)", data, setNames())
	}
	return source.List(data)
}

// A glance is what the first file of a path shows.
type glance struct {
	path    string // empty if there is no file
	kind    Kind
	tabular bool // would also do as a table, or is so broken that the table reader can best say why
}

func glanceAt(files []source.File) (glance, error) {
	i := slices.IndexFunc(files, func(f source.File) bool { return f.Role != source.Ignored })
	if i < 0 {
		return glance{kind: Text}, nil
	}
	if pairs := graphPairs(files); pairs != nil {
		return glance{path: filepath.Dir(pairs[0][0].Path()), kind: Graphs}, nil
	}
	path, ext, head, err := files[i].Glance(64 << 10)
	if err != nil {
		return glance{}, err
	}
	if images.Sniff(ext, head) != images.None {
		return glance{path: path, kind: Images}, nil
	}
	// The head may end inside a character, so only an error before that is the file's.
	decoded, err := io.ReadAll(text.Decode(strings.NewReader(head)))
	broken := err != nil && len(decoded) < len(head)/4
	head = string(decoded)
	if slices.Contains([]string{".csv", ".tsv", ".libsvm", ".svm"}, ext) || table.IsLIBSVM(head) && table.HasLIBSVMRows(head) {
		return glance{path: path, kind: Table}, nil
	}
	tabular := table.IsLIBSVM(head) || !strings.HasPrefix(ext, ".json") && table.IsCSV(head)
	if tabular && (ext == ".data" || ext == ".test") {
		return glance{path: path, kind: Table}, nil
	}
	return glance{path, Text, tabular || broken || strings.TrimSpace(head) == ""}, nil
}

// wrongKind refuses data that a model cannot take.
func wrongKind(data string, holds, takes Kind) error {
	advice := map[Kind]string{
		Text:   "a language model, such as --model tinystories-1m",
		Images: "--model cifar-cnn, mlp or logreg",
		Table:  "--model mlp, logreg or tanh-net",
		Graphs: "--model gcn",
	}
	return usage.Errorf("%s holds %s, but this model takes %s; for %[2]s, use %[4]s", data, holds.phrase(), takes.phrase(), advice[holds])
}

// expectText refuses a path of images or tables.
func expectText(files []source.File) error {
	g, err := glanceAt(files)
	if err == nil && g.kind == Table && filepath.Ext(g.path) == ".csv" {
		return fmt.Errorf("%w; to learn it as text, rename it to end in .txt", wrongKind(g.path, g.kind, Text))
	} else if err == nil && g.kind != Text {
		return wrongKind(g.path, g.kind, Text)
	}
	return err
}
