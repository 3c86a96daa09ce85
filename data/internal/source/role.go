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

// RoleOf judges a slash-separated name by each of its elements.
func RoleOf(name string) Role {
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

// RoleWithoutFolder judges a file as if the name of its own folder said nothing.
func (f File) RoleWithoutFolder() Role {
	elements := strings.Split(f.Name, "/")[f.wrappers:]
	if n := len(elements); n > 1 {
		elements[n-2] = ""
	}
	return RoleOf(strings.Join(elements, "/"))
}

func plainName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".gz") }
