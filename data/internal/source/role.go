package source

import (
	"path"
	"strings"
)

// A Role is what a file's name says that it is for.
type Role int

// Where the folders of a path disagree, the later of these roles wins.
const (
	Train Role = iota
	Validation
	Test
	Ignored // a description or a hidden file
)

var rolePatterns = [...][]string{
	Validation: {"*valid*", "val", `val[._\-]*`},
	Test:       {"test*", "t10k*", "*.t", "*.test", "*.test.*"},
	Ignored: {
		".*", "__macosx", "thumbs.db", "desktop.ini",
		"readme", "readme.*", "licen[cs]e", "licen[cs]e.*", "*.names", "batches.meta.txt",
	},
}

// roleOf judges a slash-separated name by each of its elements.
func roleOf(name string) Role {
	role := Train
	for element := range strings.SplitSeq(name, "/") {
		element = plainName(element)
		for r := role + 1; r <= Ignored; r++ {
			for _, pattern := range rolePatterns[r] {
				if ok, _ := path.Match(pattern, element); ok {
					role = r
				}
			}
		}
	}
	return role
}

func plainName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".gz") }
