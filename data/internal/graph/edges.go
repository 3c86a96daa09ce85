package graph

import (
	"strings"

	"thalweg/data/internal/table"
	"thalweg/internal/usage"
)

// IDs gives the number of the node with an id. Ids are compared as text, since
// some need all of 64 bits.
type IDs map[string]int32

// key undoes what pandas does to a column of integers with a gap.
func key(id table.Target) string { return strings.TrimSuffix(id.Text, ".0") }

// Number numbers nodes in order. Each must have an id of its own.
func Number(nodes int, idOf func(node int) table.Target) (IDs, error) {
	ids := make(IDs, nodes)
	for node := range nodes {
		id := idOf(node)
		if id.Missing() {
			return nil, id.Errorf("the node has no id")
		} else if _, ok := ids[key(id)]; ok {
			return nil, id.Errorf("the id %.40q belongs to an earlier node too; ids are in the column user_id, or else in the first", id.Text)
		}
		ids[strings.Clone(key(id))] = int32(node)
	}
	return ids, nil
}

// EdgeColumns is what to expect of a file of edges, which seldom has a header.
func EdgeColumns() table.Expectation {
	return table.Expectation{Names: []string{"source", "Source", "src", "from", "From"}, Settled: true}
}

// Edges returns the nodes that the first two columns of a file name.
func (ids IDs) Edges(file *table.File, nodesPath string) ([][2]int32, error) {
	names := file.Names()
	if len(names) < 2 {
		return nil, file.Errorf(0, "an edge needs the ids of two nodes")
	}
	edges := make([][2]int32, file.Len())
	for end, name := range names[:2] {
		if _, isNode := ids[name]; isNode && file.HasHeader() {
			return nil, usage.Errorf("%s starts with %s, which is neither a header nor the ids of two nodes", file.Path, table.Quote(names[:2]))
		}
		_, idOf, err := file.Column(name)
		if err != nil {
			return nil, err
		}
		for row := range edges {
			id := idOf(row)
			node, ok := ids[key(id)]
			if !ok {
				return nil, id.Errorf("no node of %s has the id %.40q; add the node or remove the edge", nodesPath, id.Text)
			}
			edges[row][end] = node
		}
	}
	return edges, nil
}
