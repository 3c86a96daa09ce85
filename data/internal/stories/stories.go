// Package stories writes seeded children's stories from a grammar.
package stories

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
)

// A grammar file holds rules. A rule is "= name" and then one alternative a
// line, or "= name," and then alternatives separated by commas. An alternative
// is text with these references in it:
//
//	{rule}         one of the rule's alternatives, chosen anew
//	{Rule}         the same with a capital letter
//	{a rule}       the same after "a" or "an"
//	{role=rule}    casts a role for the rest of the story, and writes nothing
//	{role}         what the role was cast as; no two roles are cast alike
//	{role.field}   a field of it: "= name: x y" names the fields, which follow
//	               each alternative after "|"; "= name: x=v" gives all that follow one value
//	[one/other]    a choice in place; a choice may be empty
//	¶              a new paragraph
//
//go:embed grammar/*.txt
var grammarFiles embed.FS

// revision is raised with any change to this code that changes the stories.
const revision = "1"

func grammarText() string {
	var text strings.Builder
	names, _ := fs.Glob(grammarFiles, "grammar/*.txt")
	for _, name := range names {
		content, _ := grammarFiles.ReadFile(name)
		text.WriteString(strings.ReplaceAll(string(content), "\r", "") + "\n")
	}
	return text.String()
}

// Version changes whenever a seed's stories do.
func Version() string {
	sum := sha256.Sum256([]byte(revision + grammarText()))
	return hex.EncodeToString(sum[:8])
}

var builtin = sync.OnceValue(func() *grammar { return parse(grammarText()) })

// A Generator writes the endless sequence of stories that a seed stands for.
type Generator struct {
	grammar *grammar
	random  *rand.PCG
	cast    []*alternative // by symbol
	latest  []*alternative // by symbol
	taken   []*alternative
}

// New returns the generator for a seed.
func New(seed uint64) *Generator {
	g := builtin()
	n := len(g.symbols)
	return &Generator{grammar: g, random: rand.NewPCG(seed, 0x5707135), cast: make([]*alternative, n), latest: make([]*alternative, n)}
}

// Append appends the next story to text.
func (g *Generator) Append(text []byte) []byte {
	clear(g.cast)
	clear(g.latest)
	g.taken = g.taken[:0]
	return g.expand(text, g.choose(g.grammar.symbols["story"].alternatives).text)
}

func (g *Generator) choose(alternatives []*alternative) *alternative {
	return alternatives[(g.random.Uint64()>>32)*uint64(len(alternatives))>>32]
}

func (g *Generator) expand(text []byte, nodes []node) []byte {
	for i := range nodes {
		switch n := &nodes[i]; {
		case n.symbol == nil:
			text = append(text, n.literal...)
		case n.role != nil:
			g.castRole(n.role, n.symbol)
		default:
			text = g.refer(text, n)
		}
	}
	return text
}

func (g *Generator) castRole(role, rule *symbol) {
	chosen := g.choose(rule.alternatives)
	for try := 0; try < 20 && slices.Contains(g.taken, chosen); try++ {
		chosen = g.choose(rule.alternatives)
	}
	g.cast[role.index], g.taken = chosen, append(g.taken, chosen)
}

func (g *Generator) refer(text []byte, n *node) []byte {
	chosen := g.cast[n.symbol.index]
	if chosen == nil {
		if chosen = g.choose(n.symbol.alternatives); chosen == g.latest[n.symbol.index] {
			chosen = g.choose(n.symbol.alternatives) // people seldom say the same thing twice
		}
		g.latest[n.symbol.index] = chosen
	}
	nodes := chosen.text
	if n.field != "" {
		nodes = chosen.fields[n.field]
	}

	start := len(text)
	if n.article {
		text = append(text, "a "...)
	}
	word := len(text)
	text = g.expand(text, nodes)
	if n.article && strings.IndexByte("aeiou", text[word]) >= 0 {
		text = slices.Insert(text, word-1, 'n')
	}
	if n.capital && 'a' <= text[start] && text[start] <= 'z' {
		text[start] -= 'a' - 'A'
	}
	return text
}
