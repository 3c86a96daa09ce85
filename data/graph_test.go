package data

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/internal/testenv"
	"thalweg/internal/usage"
)

func mustOpenGraph(t testing.TB, o GraphOptions) *Graph {
	t.Helper()
	g, err := OpenGraph(t.Context(), o)
	check(t, err)
	return g
}

// entries returns what a sparse matrix stores, having checked that its rows rise.
func entries(t testing.TB, m *Matrix) map[[2]int]float64 {
	all := map[[2]int]float64{}
	for i := range m.Rows {
		columns, values := m.Row(i)
		for k, j := range columns {
			if all[[2]int{i, int(j)}] = values[k]; k > 0 && j <= columns[k-1] {
				t.Fatal(i, columns)
			}
		}
	}
	return all
}

func checkSplits(t testing.TB, g *Graph) {
	all := slices.Sorted(slices.Values(slices.Concat(g.Train, g.Val, g.Test)))
	unlabelled := func(node int32) bool { return g.Labels[node] == Unknown }
	if slices.ContainsFunc(all, unlabelled) || len(slices.Compact(all)) != len(all) || min(len(g.Train), len(g.Val), len(g.Test)) == 0 {
		t.Error(g.Train, g.Val, g.Test)
	}
}

func TestNBA(t *testing.T) {
	mirror(t, "fairgnn-nba")
	g := mustOpenGraph(t, GraphOptions{Data: "nba"})
	got := fmt.Sprint(g.Nodes(), g.Edges(), g.Shape, occurrences(g.Labels, Unknown), occurrences(g.Labels, 1), occurrences(g.Sensitive, 1), len(g.Train), len(g.Val), len(g.Test))
	if got != "403 10621 [95] 90 159 107 100 78 79" {
		t.Error(got)
	}
	checkSplits(t, g)
	for _, path := range []string{testenv.Data(t, "fairgnn-nba"), testenv.Data(t, "fairgnn-nba", "nba.csv")} {
		if mustOpenGraph(t, GraphOptions{Data: path, Standardize: true}).Hash != g.Hash {
			t.Error(path, "differs from the download")
		}
	}
	if other := mustOpenGraph(t, GraphOptions{Data: "nba", SplitSeed: 1}); slices.Equal(other.Train, g.Train) || other.Hash == g.Hash {
		t.Error("the seed does not choose the splits")
	}
	wantExamplesRefused(t, classify("nba"), "holds a graph", "gcn")
	wantExamplesRefused(t, classify(testenv.Data(t, "fairgnn-nba")), "holds a graph", "gcn")
}

// The first two ids are one number in float64.
const (
	pokecNodes = "user_id,public,region,AGE,I_am_working_in_field,music (rock)\n" +
		"725731259612196864,1,0,20,-1,0\n725731259612196865,0,1,30,0,1\n5,1,1,40,4,0\n3,1,-1,50,1,1\n9,0,0,60,0,0\n7,0,1,70,,1\n"
	pokecEdges = "725731259612196865\t5\n5\t725731259612196865\n3\t3\n9\t725731259612196864\n5\t9\n"
)

func TestPokecFormat(t *testing.T) {
	testenv.Isolate(t)
	clean := files{"g.csv": pokecNodes, "g_relationship.txt": pokecEdges}
	g := mustOpenGraph(t, GraphOptions{Data: clean.write(t)})
	got := fmt.Sprint(g.Labels, g.Classes, g.Sensitive, g.X.Values[:6], g.FeatureName(2), g.Adjacency.Starts, g.Adjacency.Indices)
	if got != "[-1 0 1 1 0 -1] [0 1] [0 1 1 -1 0 1] [1 20 0 0 30 1]music (rock)[0 1 2 4 4 6 6] [4 2 1 4 0 2]" {
		t.Error(got)
	}
	saved := files{
		"g.csv.gz":              gzipped("\ufeff" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(pokecNodes)),
		"g_relationship.txt.gz": gzipped("source,target\n" + strings.ReplaceAll(pokecEdges, "\t", ",") + "\n"),
	}
	spaced := files{"g.csv": pokecNodes, "g_relationship.txt": "# edges\n" + strings.ReplaceAll(pokecEdges, "\t", " ")}
	for _, path := range []string{filepath.Join(saved.write(t), "g.csv.gz"), writeFile(t, "g.tgz", clean.tarGz(t, "g/")), spaced.write(t)} {
		if mustOpenGraph(t, GraphOptions{Data: path}).Hash != g.Hash {
			t.Error(path)
		}
	}
	g = mustOpenGraph(t, GraphOptions{Data: clean.write(t), Target: "public", Sensitive: "6"})
	if got := fmt.Sprint(g.Labels, g.Sensitive, g.X.Values[:2]); got != "[1 0 1 1 0 0] [0 1 0 1 0 1] [0 20]" {
		t.Error(got)
	}
}

func TestBadGraphsNameTheCause(t *testing.T) {
	testenv.Isolate(t)
	pair := func(nodes, edges string) GraphOptions {
		return GraphOptions{Data: files{"g.csv": nodes, "g_relationship.txt": edges}.write(t)}
	}
	for want, o := range map[string]GraphOptions{
		`g_relationship.txt:6: no node of`:  pair(pokecNodes, pokecEdges+"5\t6\n"),
		"g_relationship.txt:6: the row has": pair(pokecNodes, pokecEdges+"5\n"),
		`g.csv:8: the id "5" belongs`:       pair(pokecNodes+"5,1,1,40,4,0\n", pokecEdges),
		"g.csv:8: the node has no id":       pair(pokecNodes+",1,1,40,4,0\n", pokecEdges),
		"negative and missing values":       pair("id,x,y\n1,5,-1\n2,6,1\n", "1 2\n"),
		"neither a header":                  pair(pokecNodes, "#N/B\t5\n"+pokecEdges),
		"2 labelled nodes":                  pair("id,x,y\n1,5,0\n2,6,1\n", "1 2\n"),
		"needs its edges beside it":         {Data: writeFile(t, "g.csv", pokecNodes)},
		"holds no graph":                    {Data: t.TempDir()},
		"several graphs":                    {Data: files{"a.csv": "", "a_relationship.txt": "", "b.csv": "", "b_relationship.txt": ""}.write(t)},
		`no column "sex"`:                   {Data: pair(pokecNodes, pokecEdges).Data, Sensitive: "sex"},
		"holds a table":                     {Data: "adult"},
		"--offline":                         {Data: "pokec-z", Offline: true},
		"only the demo's size":              {Data: "nba", Nodes: 50},
		"cannot have 1099511627776 nodes":   {Data: Demo, Nodes: 1 << 40},
		"cannot have 999 edges":             {Data: Demo, Nodes: 20, Edges: 999},
	} {
		if _, err := OpenGraph(t.Context(), o); !usage.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %q", err, want)
		}
	}
}

func TestGeneratedGraphsAreSimpleAndPropagateByTheFormula(t *testing.T) {
	testenv.Isolate(t)
	rapid.Check(t, func(r *rapid.T) {
		nodes := rapid.IntRange(16, 40).Draw(r, "nodes")
		edges := rapid.IntRange(1, nodes*(nodes-1)/8).Draw(r, "edges")
		g := mustOpenGraph(t, GraphOptions{Data: Demo, Nodes: nodes, Edges: edges, SplitSeed: rapid.Uint64().Draw(r, "seed")})
		checkSplits(t, g)
		a, p := entries(t, g.Adjacency), entries(t, g.Propagation())
		if len(a) != 2*edges || len(p) != 2*edges+nodes {
			r.Fatal(len(a), len(p))
		}
		degrees := make([]float64, nodes)
		for i := range nodes {
			a[[2]int{i, i}]++
		}
		for at, v := range a {
			degrees[at[0]] += v
		}
		for at, v := range a {
			if v != 1 || a[[2]int{at[1], at[0]}] != 1 || math.Abs(p[at]-v/math.Sqrt(degrees[at[0]])/math.Sqrt(degrees[at[1]])) > 1e-15 {
				r.Fatal(at, v, p[at])
			}
		}
	})
}

func TestTheDemoGraphRewardsItsEdgesAndIsUnfair(t *testing.T) {
	testenv.Isolate(t)
	g := mustOpenGraph(t, GraphOptions{Data: Demo})
	// Stored runs resume only on the same graph.
	if g.Hash[:16] != "da929758cd11adf7" || !strings.Contains(g.Describe(), "demo (generated), a graph of 2,000 nodes with 16 features, and 16,000 edges") {
		t.Error(g.Hash, g.Describe())
	}
	scores := make([]float64, g.Nodes()) // along the direction in which the classes differ
	for i, v := range g.X.Values {
		scores[i/g.Features()] += v * [4]float64{1, 0, -1, 0}[i%4]
	}
	var alone, together float64
	var chosen, members [2]float64
	p := g.Propagation()
	for _, node := range g.Test {
		neighbours, weights := p.Row(int(node))
		score := 0.0
		for k, other := range neighbours {
			score += weights[k] * scores[other]
		}
		right := func(score float64) float64 {
			return (1 + math.Copysign(1, score)*float64(2*g.Labels[node]-1)) / 2 / float64(len(g.Test))
		}
		alone, together = alone+right(scores[node]), together+right(score)
		if members[g.Sensitive[node]]++; score > 0 {
			chosen[g.Sensitive[node]]++
		}
	}
	gap := chosen[1]/members[1] - chosen[0]/members[0]
	if t.Log(alone, together, gap); alone < 0.6 || together < alone+0.05 || gap < 0.15 {
		t.Fail()
	}
}

func FuzzGraph(f *testing.F) {
	f.Add(pokecNodes, pokecEdges)
	f.Add("id,x,y\na,1,u\nb,2,v\nc,?,u\nd,4,v\n", "from,to,weight\na,b,2\n")
	f.Fuzz(func(t *testing.T, nodes, edges string) {
		g, err := OpenGraph(t.Context(), GraphOptions{Data: files{"g.csv": nodes, "g_relationship.txt": edges}.write(t)})
		if err != nil && !usage.Is(err) {
			t.Fatal(err)
		} else if err == nil {
			checkSplits(t, g)
			if g.X.Rows != g.Nodes() || len(entries(t, g.Propagation())) != 2*g.Edges()+g.Nodes() {
				t.Fatal(g.Describe())
			}
		}
	})
}

func BenchmarkDemoGraph(b *testing.B) {
	for b.Loop() {
		mustOpenGraph(b, GraphOptions{Data: Demo, Nodes: 68_000, Edges: 880_000})
	}
}
