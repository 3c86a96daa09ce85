package data

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/graph"
	"thalweg/data/internal/source"
	"thalweg/data/internal/table"
	"thalweg/internal/usage"
)

// The files and the id column of a graph, as FairGNN names them.
const nodesSuffix, edgesSuffix, idColumn = ".csv", "_relationship.txt", "user_id"

// A convention is how papers read a published graph, which its columns identify.
type convention struct {
	target, sensitive string
	trainNodes        int
	binary            bool // labels above 1 count as 1
}

func conventionOf(columns []string) convention {
	for _, c := range []convention{{"I_am_working_in_field", "region", 500, true}, {"SALARY", "country", 100, false}} {
		if slices.Contains(columns, c.target) && slices.Contains(columns, c.sensitive) {
			return c
		}
	}
	return convention{target: columns[len(columns)-1]}
}

// edgesPath returns where the edges of a file of nodes are, apart from ".gz".
func edgesPath(nodes string) (path string, ok bool) {
	stem, ok := strings.CutSuffix(strings.TrimSuffix(nodes, ".gz"), nodesSuffix)
	return stem + edgesSuffix, ok
}

// graphPairs returns each file of nodes that has its file of edges.
func graphPairs(files []source.File) (pairs [][2]source.File) {
	edges := map[string]source.File{}
	for _, f := range files {
		if path := strings.TrimSuffix(f.Path(), ".gz"); strings.HasSuffix(path, edgesSuffix) && f.Role != source.Ignored {
			edges[path] = f
		}
	}
	for i := 0; i < len(files) && len(edges) > 0; i++ {
		path, isNodes := edgesPath(files[i].Path())
		if f, ok := edges[path]; ok && isNodes {
			pairs = append(pairs, [2]source.File{files[i], f})
		}
	}
	return pairs
}

func listGraph(ctx context.Context, c *cache.Cache, s *set, data string) ([]source.File, error) {
	if s != nil && s.kind != Graphs {
		return nil, wrongKind(data, s.kind, Graphs)
	} else if s != nil {
		return s.download(ctx, c)
	}
	files, err := listData(data)
	if path, ok := edgesPath(data); ok && len(files) == 1 {
		for _, path := range []string{path, path + ".gz"} {
			if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) {
				edges, err := source.List(path)
				return append(files, edges...), err
			}
		}
		return nil, usage.Errorf("%s needs its edges beside it, in %s: a line for each, with the ids of two nodes", data, path)
	}
	return files, err
}

// read also sets the options that the graph's convention settles.
func (g *Graph) read(ctx context.Context, c *cache.Cache, s *set, o *GraphOptions) error {
	files, err := listGraph(ctx, c, s, o.Data)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "thalweg")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if files, err = source.Expand(ctx, files, scratch); err != nil {
		return err
	}
	pairs := graphPairs(files)
	if len(pairs) == 0 {
		return usage.Errorf("%s holds no graph, which is NAME%s with a row for each node, and NAME%s with a line for each edge", o.Data, nodesSuffix, edgesSuffix)
	} else if len(pairs) > 1 {
		return usage.Errorf("%s holds several graphs; give one, such as %s or %s", o.Data, pairs[0][0].Path(), pairs[1][0].Path())
	}

	var parsed [2]*table.File
	for i, expected := range []table.Expectation{{Names: []string{idColumn, o.Target, o.Sensitive}}, graph.EdgeColumns()} {
		f := pairs[0][i]
		parsed[i], err = readTable(f, expected)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		} else if parsed[i].Format != table.CSV {
			return usage.Errorf("%s is %s, but the files of a graph have columns", f.Path(), parsed[i].Format)
		}
		g.Files, g.Notes = append(g.Files, File{f.Path(), []Use{AsNodes, AsEdges}[i], f.Size}), append(g.Notes, parsed[i].Notes...)
	}
	o.Standardize = o.Standardize || s != nil
	return g.encode(parsed[0], parsed[1], o)
}

func (g *Graph) encode(nodes, edges *table.File, o *GraphOptions) error {
	columns := nodes.Names()
	id, idOf, err := nodes.Column(columns[max(slices.Index(columns, idColumn), 0)])
	if err != nil {
		return err
	}
	ids, err := graph.Number(nodes.Len(), idOf)
	if err != nil {
		return err
	}
	ends, err := ids.Edges(edges, nodes.Path)
	if err != nil {
		return err
	}
	g.Adjacency = graph.Adjacency(nodes.Len(), ends)
	if n := len(edges.Names()); n > 2 {
		g.Notes = append(g.Notes, edges.Path+": only the first two columns are used, so edges have no weights")
	}

	g.Encoding = &Encoding{Format: encodingFormat, Kind: Graphs}
	unused, err := g.label(nodes, o)
	if err != nil {
		return err
	}
	// The id stands in for the target, so that unlabelled nodes keep their rows.
	schema, rows, err := table.Learn([]table.Part{nodes.Whole()}, "", table.Options{Target: id, Unused: unused, Standardize: o.Standardize})
	if err != nil {
		return err
	}
	x := rows.X // a copy, so that the parsed file can be freed
	g.Schema, g.Shape, g.X, g.Notes = schema, []int{schema.Width}, &x, append(g.Notes, rows.Notes...)
	return nil
}

// label reads the classes and the groups, and returns the names of their columns.
func (g *Graph) label(nodes *table.File, o *GraphOptions) ([]string, error) {
	usual := conventionOf(nodes.Names())
	o.TrainNodes = cmp.Or(o.TrainNodes, usual.trainNodes)
	target, targetOf, err := nodes.Column(cmp.Or(o.Target, usual.target))
	if err != nil {
		return nil, err
	}
	g.Labels, g.Classes = categorize(nodes.Len(), func(node int) table.Target {
		t := targetOf(node)
		if usual.binary && target == usual.target && t.Value > 1 {
			t.Value = 1
		}
		return t
	})
	if n := len(g.Classes); n < 2 || n > 20 && 2*n > nodes.Len() {
		return nil, usage.Errorf("%s: the target %q has %s (%s), but needs two or more classes that recur; negative and missing values mark unlabelled nodes, and --target chooses another column",
			nodes.Path, target, count(n, "value"), table.Quote(g.Classes))
	}
	if o.Sensitive == "" && (usual.sensitive == "" || usual.sensitive == target) {
		return []string{target}, nil
	}
	sensitive, groupOf, err := nodes.Column(cmp.Or(o.Sensitive, usual.sensitive))
	if err != nil {
		return nil, err
	} else if sensitive == target {
		return nil, usage.Errorf("%s: the column %q cannot be both the target and the sensitive one", nodes.Path, target)
	}
	g.Sensitive, g.Groups = categorize(nodes.Len(), groupOf)
	return []string{target, sensitive}, nil
}

// categorize numbers the values of a column. Missing and negative ones are [Unknown].
func categorize(nodes int, cell func(node int) table.Target) (indices []int32, names []string) {
	values := make([]string, nodes)
	places := map[string]int32{"": Unknown}
	for node := range values {
		if t := cell(node); !(t.Value < 0) {
			values[node] = t.Class()
		}
		if _, ok := places[values[node]]; !ok {
			places[values[node]], names = 0, append(names, strings.Clone(values[node]))
		}
	}
	sortNames(names)
	for i, name := range names {
		places[name] = int32(i)
	}
	indices = make([]int32, nodes)
	for node, value := range values {
		indices[node] = places[value]
	}
	return indices, names
}
