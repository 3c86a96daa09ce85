package data

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"thalweg/data/internal/images"
	"thalweg/data/internal/progress"
	"thalweg/data/internal/table"
)

// A Use is what became of a file.
type Use string

// The uses of a file.
const (
	ForTraining   Use = "training"
	ForValidation Use = "validation"
	ForBoth       Use = "training, less a seeded share for validation"
	ForTest       Use = "test"
	AsNodes       Use = "nodes"
	AsEdges       Use = "edges"
	HeldOut       Use = "held out, not used"
	PassedOver    Use = "passed over"
)

// A File is one source of a corpus or a data set.
type File struct {
	Path  string `json:"path"`
	Use   Use    `json:"use"`
	Bytes int64  `json:"bytes"` // of its documents, or as stored; 0 if it was not read
}

// A fileRecord is a File as the cache keeps it, which is without the folder:
// the same data may be opened from another place.
type fileRecord struct {
	Name  string `json:"name"`
	InVal bool   `json:"in_val"` // below Options.Val
	Use   Use    `json:"use"`
	Bytes int64  `json:"bytes"`
}

func (f fileRecord) at(dataRoot, valRoot string) File {
	if f.InVal {
		dataRoot = valRoot
	}
	return File{filepath.Join(dataRoot, filepath.FromSlash(f.Name)), f.Use, f.Bytes}
}

// Describe says in a few lines which file went where, and how large the splits are.
func (c *Corpus) Describe() string {
	var out strings.Builder
	fmt.Fprintf(&out, "data: %s, with a vocabulary of %s\n", progress.Printable(c.Name), humanize.Comma(int64(c.Tokenizer.Size())))
	describeFiles(&out, c.Files)
	fmt.Fprintf(&out, "  training split:   %s\n  validation split: %s\n", c.Train, c.Val)
	describeNotes(&out, c.Notes)
	return out.String()
}

// Describe says in a few lines what an example is, which file went where, and
// how large the splits are.
func (d *Dataset) Describe() string {
	var out strings.Builder
	unit := "image"
	if d.Kind == Images {
		fmt.Fprintf(&out, "data: %s, images of %s\n", progress.Printable(d.Name), images.Shape(d.Shape))
	} else {
		unit = "row"
		fmt.Fprintf(&out, "data: %s, a table of %s", progress.Printable(d.Name), count(d.Features(), "feature"))
		if d.Schema.HasTarget() {
			fmt.Fprintf(&out, " and the target %q", d.Schema.Target())
		}
		out.WriteString("\n")
	}
	describeFiles(&out, d.Files)
	for _, use := range []Use{ForTraining, ForValidation, ForTest} {
		if e := *d.split(use); e != nil {
			fmt.Fprintf(&out, "  %-17s %s\n", use+" split:", count(e.Len(), unit))
		} else if use == ForValidation {
			out.WriteString("  validation split: none; give one with --val PATH\n")
		}
	}
	if d.Task() == Classify {
		fmt.Fprintf(&out, "  %d classes: %s\n", len(d.Classes), table.Quote(d.Classes))
	}
	describeNotes(&out, d.Notes)
	return out.String()
}

// Describe says in a few lines how large the graph and its splits are.
func (g *Graph) Describe() string {
	var out strings.Builder
	fmt.Fprintf(&out, "data: %s, a graph of %s with %s, and %s\n",
		progress.Printable(g.Name), count(g.Nodes(), "node"), count(g.Features(), "feature"), count(g.Edges(), "edge"))
	describeFiles(&out, g.Files)
	for i, nodes := range [][]int32{g.Train, g.Val, g.Test} {
		fmt.Fprintf(&out, "  %-17s %s\n", []Use{ForTraining, ForValidation, ForTest}[i]+" split:", count(len(nodes), "node"))
	}
	fmt.Fprintf(&out, "  %d classes: %s\n", len(g.Classes), table.Quote(g.Classes))
	if g.Groups != nil {
		fmt.Fprintf(&out, "  %s: %s\n", count(len(g.Groups), "sensitive group"), table.Quote(g.Groups))
	}
	describeNotes(&out, g.Notes)
	return out.String()
}

func count(n int, unit string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, unit, "")
}

func describeFiles(out *strings.Builder, files []File) {
	const listed = 8 // files of each use
	for _, use := range []Use{ForTraining, ForBoth, ForValidation, ForTest, AsNodes, AsEdges, HeldOut, PassedOver} {
		n := 0
		for _, f := range files {
			if f.Use != use {
				continue
			}
			if n++; n > listed {
				continue
			}
			fmt.Fprintf(out, "  %s: %s", progress.Printable(f.Path), use)
			if use != HeldOut && use != PassedOver {
				fmt.Fprintf(out, " (%s)", progress.Bytes(f.Bytes))
			}
			out.WriteByte('\n')
		}
		if n > listed {
			fmt.Fprintf(out, "  and %d more: %s\n", n-listed, use)
		}
	}
}

func describeNotes(out *strings.Builder, notes []string) {
	const listed = 20
	for _, note := range notes[:min(len(notes), listed)] {
		fmt.Fprintf(out, "  note: %s\n", progress.Printable(note))
	}
	if len(notes) > listed {
		fmt.Fprintf(out, "  and %d more notes\n", len(notes)-listed)
	}
}

// String gives the stream's sizes.
func (s *Stream) String() string {
	return fmt.Sprintf("%s tokens, %s %s, %s", humanize.Comma(s.Len()),
		humanize.Comma(s.Documents()), english.PluralWord(int(s.Documents()), "document", ""), progress.Bytes(s.Bytes()))
}
