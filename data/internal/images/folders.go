package images

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

// A picture is a PNG or JPEG file in the folder of its class.
type picture struct {
	source.File
	class string
	group string // the folder of the class folders
}

// splitName matches a folder that holds a split, and so is no class.
var splitName = regexp.MustCompile(`(?i)^(test(s|ing|set)?|t10k|val)([^a-z]|$)|(^|[^a-z])valid(ation)?([^a-z]|$)`)

// classify names each picture's class after its folder, and orders them by role.
// A class may be called "testudo" or "invalid" without being held out, but
// pictures that lie directly in "test" have no class, and are passed over.
func (b *builder) classify(files []source.File) ([]picture, error) {
	var pictures []picture
	unlabelled := map[string]bool{}
	for _, f := range files {
		folder := path.Dir(f.Name)
		class := path.Base(folder)
		if folder == "." {
			return nil, usage.Errorf("%s has no class: put the images in a folder for each class, and give the folder of those", f.Path())
		}
		if splitName.MatchString(class) {
			if !unlabelled[folder] {
				unlabelled[folder] = true
				b.startGroup(folder+"/*", source.Ignored, 0, nil)
			}
			continue
		}
		if source.RoleOf(class) != source.Train {
			f.Role = f.RoleWithoutFolder()
		}
		// macOS saves accents in names as characters of their own.
		pictures = append(pictures, picture{f, norm.NFC.String(class), path.Dir(folder)})
	}
	slices.SortStableFunc(pictures, func(a, b picture) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), strings.Compare(a.group, b.group))
	})
	for _, p := range pictures {
		if first := pictures[0]; p.Role == source.Train && p.group != first.group {
			return nil, usage.Errorf("the folders %s and %s are not side by side, so it is unclear which folders name the classes; give the folder that holds one for each class",
				filepath.Dir(first.Path()), filepath.Dir(p.Path()))
		}
	}
	return pictures, nil
}

// addPicture appends a decoded picture, to a new group if the one before it lay elsewhere.
func (b *builder) addPicture(p picture, pixels []byte, classes map[string]int) error {
	name := path.Join(p.group, "*", "*")
	if n := len(b.Groups); n == 0 || b.Groups[n-1].Name != name || b.Groups[n-1].Role != p.Role {
		b.startGroup(name, p.Role, 0, nil)
		clear(classes)
	}
	group := &b.Groups[len(b.Groups)-1]
	if _, ok := classes[p.class]; !ok {
		classes[p.class] = len(group.Classes)
		group.Classes = append(group.Classes, Class{p.class, -1})
	}
	group.Bytes += p.Size
	b.finished(p.File)
	return b.add(pixels, classes[p.class])
}
