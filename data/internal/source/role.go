package source

import (
	"path"
	"slices"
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

// RoleOf judges a slash-separated name by each of its elements.
func RoleOf(name string) Role {
	role := Train
	for element := range strings.SplitSeq(name, "/") {
		role = max(role, roleOfElement(plainName(element)))
	}
	return role
}

// roleOfElement avoids [path.Match], which costs as much as decoding a small image.
func roleOfElement(name string) Role {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	stem, _, _ := strings.Cut(name, ".")
	switch ext := path.Ext(name); {
	case starts(".") || ext == ".names" || slices.Contains([]string{"readme", "license", "licence"}, stem) ||
		slices.Contains([]string{"__macosx", "thumbs.db", "desktop.ini", "batches.meta.txt"}, name):
		return Ignored
	case starts("test", "t10k") || ext == ".t" || ext == ".test" || strings.Contains(name, ".test."):
		return Test
	case stem == "val" || starts("val_", "val-") || strings.Contains(name, "valid"):
		return Validation
	}
	return Train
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
