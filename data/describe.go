package data

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"thalweg/data/internal/progress"
)

// A Use is what became of a file.
type Use string

// The uses of a file.
const (
	ForTraining   Use = "training"
	ForValidation Use = "validation"
	ForBoth       Use = "training, less a seeded share for validation"
	HeldOut       Use = "held out, not used"
	PassedOver    Use = "passed over"
)

// A File is one source of a corpus.
type File struct {
	Path  string `json:"path"`
	Use   Use    `json:"use"`
	Bytes int64  `json:"bytes"` // of its documents; 0 if it was not read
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
	const listed = 8 // files of each use
	var out strings.Builder
	fmt.Fprintf(&out, "data: %s, with a vocabulary of %s\n", c.Name, humanize.Comma(int64(c.Tokenizer.Size())))
	for _, use := range []Use{ForTraining, ForBoth, ForValidation, HeldOut, PassedOver} {
		count := 0
		for _, f := range c.Files {
			if f.Use != use {
				continue
			}
			if count++; count > listed {
				continue
			}
			fmt.Fprintf(&out, "  %s: %s", f.Path, use)
			if use != HeldOut && use != PassedOver {
				fmt.Fprintf(&out, " (%s)", progress.Bytes(f.Bytes))
			}
			out.WriteByte('\n')
		}
		if count > listed {
			fmt.Fprintf(&out, "  and %d more: %s\n", count-listed, use)
		}
	}
	fmt.Fprintf(&out, "  training split:   %s\n  validation split: %s\n", c.Train, c.Val)
	for _, note := range c.Notes {
		fmt.Fprintf(&out, "  note: %s\n", note)
	}
	return out.String()
}

// String gives the stream's sizes.
func (s *Stream) String() string {
	return fmt.Sprintf("%s tokens, %s %s, %s", humanize.Comma(s.Len()),
		humanize.Comma(s.Documents()), english.PluralWord(int(s.Documents()), "document", ""), progress.Bytes(s.Bytes()))
}
