package project_test

import (
	"io/fs"
	"path"
	"regexp"
	"strings"
	"testing"
)

func TestLinksInTheManualResolve(t *testing.T) {
	pages, _ := fs.Glob(tree, "docs/*.md")
	readme := read(t, "README.md")
	for _, page := range append(pages, "README.md") {
		if page != "README.md" && !strings.Contains(readme, "("+page+")") {
			t.Errorf("the README does not link to %s", page)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := page
			if link[1] != "" {
				target = path.Join(path.Dir(page), link[1])
			}
			if _, err := fs.Stat(tree, target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !hasHeading(read(t, target), link[2][1:]) {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}

func hasHeading(page, anchor string) bool {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^a-z0-9 -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		if strings.ReplaceAll(words, " ", "-") == anchor {
			return true
		}
	}
	return false
}
