package stories

import (
	"bytes"
	"regexp"
	"strings"
	"testing"
)

func TestEveryReferenceResolves(t *testing.T) {
	g := builtin()
	var all []node
	for _, s := range g.symbols {
		for _, a := range s.alternatives {
			all = append(all, a.text...)
			for _, field := range a.fields {
				all = append(all, field...)
			}
		}
	}
	rules, used := map[*symbol][]*symbol{}, map[*symbol]bool{g.symbols["story"]: true}
	for _, n := range all {
		used[n.symbol], used[n.role] = true, true
		if n.role != nil {
			rules[n.role] = append(rules[n.role], n.symbol)
			if n.role.alternatives != nil {
				t.Errorf("%s is both a role and a rule", n.role.name)
			}
		}
	}
	for _, s := range g.symbols {
		if !used[s] || (s.alternatives == nil && rules[s] == nil) {
			t.Errorf("%s is unused or undefined", s.name)
		}
	}
	for _, n := range all {
		if n.field == "" {
			continue
		}
		for _, rule := range append(rules[n.symbol], n.symbol) {
			for _, a := range rule.alternatives {
				if a.fields[n.field] == nil {
					t.Fatalf("%s has no field %s", rule.name, n.field)
				}
			}
		}
	}
}

func TestStoriesAreVariedAndWellFormed(t *testing.T) {
	slip := regexp.MustCompile(`[{}\[\]|/=]|  | [.,!?]|\ba [aeiou]|\ban [^aeiou]|[.!?] [a-z]|(?m:^[a-z])`)
	word := regexp.MustCompile(`[a-z]+`)
	g := New(1)
	stories, words := map[string]bool{}, map[string]bool{}
	const count = 2000
	for range count {
		story := string(g.Append(nil))
		if found := slip.FindString(story); found != "" || strings.Count(story, `"`)%2 != 0 {
			t.Fatalf("slip %q in:\n%s", found, story)
		}
		stories[story] = true
		for _, w := range word.FindAllString(strings.ToLower(story), -1) {
			words[w] = true
		}
	}
	if len(stories) < count || len(words) < 1500 {
		t.Errorf("%d distinct stories of %d, with %d distinct words", len(stories), count, len(words))
	}
}

func TestNamesAndPronounsFollowTheCast(t *testing.T) {
	g := New(2)
	pronouns := map[string]*regexp.Regexp{
		"he":  regexp.MustCompile(`(?i)\b(he|him|his|himself|boy)\b`),
		"she": regexp.MustCompile(`(?i)\b(she|her|herself|girl)\b`),
	}
	capitalized := regexp.MustCompile(`\b[A-Z][a-z]+\b`)
	isName := map[string]bool{}
	for _, a := range g.grammar.symbols["name"].alternatives {
		isName[a.text[0].literal] = true
	}
	for range 1000 {
		story := string(g.Append(nil))
		cast := map[string]bool{}
		for _, role := range []string{"hero", "pal", "adult"} {
			a := g.cast[g.grammar.symbols[role].index]
			cast[a.text[0].literal], cast[a.fields["he"][0].literal] = true, true
		}
		for _, name := range capitalized.FindAllString(story, -1) {
			if isName[name] && !cast[name] {
				t.Fatalf("%s is not in the cast of:\n%s", name, story)
			}
		}
		for gender, pattern := range pronouns {
			if !cast[gender] && pattern.MatchString(story) {
				t.Fatalf("nobody is %q in:\n%s", gender, story)
			}
		}
	}
}

func TestSeedDecidesTheStory(t *testing.T) {
	first := New(3).Append(nil)
	if !bytes.Equal(first, New(3).Append(nil)) || bytes.Equal(first, New(4).Append(nil)) {
		t.Error("a story must follow from its seed")
	}
}
