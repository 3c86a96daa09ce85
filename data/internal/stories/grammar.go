package stories

import "strings"

type grammar struct{ symbols map[string]*symbol }

// A symbol is a rule or, if it has no alternatives, a role.
type symbol struct {
	name         string
	index        int
	alternatives []*alternative
}

type alternative struct {
	text   []node
	fields map[string][]node
}

// A node is literal text, a reference to a symbol, or the casting of a role.
type node struct {
	literal          string
	symbol, role     *symbol
	field            string
	article, capital bool
}

// parse trusts its text, which is built in. A test checks every reference.
func parse(text string) *grammar {
	g := &grammar{symbols: map[string]*symbol{}}
	var rule *symbol
	var fields []string
	separator := "\n"
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if header, ok := strings.CutPrefix(line, "= "); ok {
			separator = "\n"
			if header, ok = strings.CutSuffix(header, ","); ok {
				separator = ", "
			}
			name, names, _ := strings.Cut(header, ":")
			rule, fields = g.symbol(name), strings.Fields(names)
			continue
		}
		for item := range strings.SplitSeq(line, separator) {
			values := strings.Split(item, "|")
			a := &alternative{text: g.nodes(values[0]), fields: map[string][]node{}}
			for i, field := range fields {
				name, value, fixed := strings.Cut(field, "=")
				if !fixed {
					value = values[1+i]
				}
				a.fields[name] = g.nodes(value)
			}
			rule.alternatives = append(rule.alternatives, a)
		}
	}
	return g
}

func (g *grammar) symbol(name string) *symbol {
	if g.symbols[name] == nil {
		g.symbols[name] = &symbol{name: name, index: len(g.symbols)}
	}
	return g.symbols[name]
}

func (g *grammar) nodes(text string) []node {
	var nodes []node
	for {
		open := strings.IndexAny(text, "{[")
		if open < 0 {
			open = len(text)
		}
		if open > 0 {
			nodes = append(nodes, node{literal: strings.ReplaceAll(text[:open], "¶", "\n")})
		}
		if open == len(text) {
			return nodes
		}
		var inside string
		if text[open] == '{' {
			inside, text, _ = strings.Cut(text[open+1:], "}")
			nodes = append(nodes, g.reference(inside))
		} else {
			inside, text, _ = strings.Cut(text[open+1:], "]")
			nodes = append(nodes, g.choice(inside))
		}
	}
}

func (g *grammar) reference(text string) node {
	if role, rule, ok := strings.Cut(text, "="); ok {
		return node{role: g.symbol(role), symbol: g.symbol(rule)}
	}
	name := strings.ToLower(text)
	n := node{capital: name != text}
	name, n.article = strings.CutPrefix(name, "a ")
	name, n.field, _ = strings.Cut(name, ".")
	n.symbol = g.symbol(name)
	return n
}

// choice makes a rule that is named after its own text.
func (g *grammar) choice(text string) node {
	rule := g.symbol("[" + text + "]")
	if rule.alternatives == nil {
		for option := range strings.SplitSeq(text, "/") {
			rule.alternatives = append(rule.alternatives, &alternative{text: g.nodes(option)})
		}
	}
	return node{symbol: rule}
}
