package data

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"slices"

	"thalweg/data/internal/cache"
	"thalweg/data/internal/graph"
	"thalweg/data/internal/order"
	"thalweg/data/internal/synthetic"
	"thalweg/internal/usage"
)

// Unknown is the label or the group of a node that has none.
const Unknown = Padding

// GraphOptions say which graph to open, and how to read it.
type GraphOptions struct {
	// Data is the name of a set, or the path of NAME.csv, which has a row for each
	// node, with NAME_relationship.txt beside it, which has a line for each edge.
	// It may also be a folder or an archive that holds those two.
	Data string
	// Target and Sensitive name columns of the nodes, or number them from 1. Those
	// of Pokec and NBA are known. Otherwise the target is the last, and none is sensitive.
	Target, Sensitive string
	// Standardize scales the numeric features. Named graphs always are.
	Standardize bool

	// TrainNodes limits the training split. If 0, it is 500 for Pokec, 100 for NBA,
	// and otherwise the split is half of the labelled nodes.
	TrainNodes int
	// SplitSeed chooses the splits, and the demo's graph. It is not the training seed.
	SplitSeed uint64
	// Nodes and Edges size the demo. If 0, it has 2,000 nodes, and 8 edges a node.
	Nodes, Edges int

	// Offline refuses to download.
	Offline bool
	// Log receives progress and notes, unless it is nil.
	Log io.Writer
}

// A Graph is nodes to classify, and the undirected edges between them. Nodes
// are numbered in the order of their file.
type Graph struct {
	// Name is the set's name or the path, as it is to be shown.
	Name string
	// Generated says that a program made the graph.
	Generated bool

	// Encoding gives the Classes, and the number and names of the features.
	*Encoding

	// X has a row of features for each node. Its id, label and group are not among them.
	X *Matrix
	// Labels holds each node's index into Classes, or [Unknown].
	Labels []int32
	// Sensitive holds each node's index into Groups, or [Unknown]. Both are nil
	// without a sensitive column.
	Sensitive []int32
	Groups    []string
	// Adjacency is sparse and symmetric, with a 1 for each edge and no self-loops.
	Adjacency *Matrix

	// Train, Val and Test are disjoint, rising lists of labelled nodes: of a seeded
	// shuffle, the start of the first half, the third quarter and the last quarter.
	Train, Val, Test []int32

	// Hash identifies all of the above but the name.
	Hash string

	// Files says which file went where, and Notes what else a user should know.
	Files []File
	Notes []string
}

// OpenGraph returns the graph that the options describe, downloading it if need be.
func OpenGraph(ctx context.Context, o GraphOptions) (*Graph, error) {
	c, err := cache.FromEnvironment(o.Offline, o.Log)
	if err != nil {
		return nil, err
	}
	g, s := &Graph{Name: o.Data}, findSet(o.Data)
	if s != nil {
		noteShadowedPath(c, o.Data)
	}
	switch {
	case o.TrainNodes < 0:
		err = usage.Errorf("a graph cannot train on %d nodes", o.TrainNodes)
	case s != nil && s.generated:
		err = g.generate(o)
	case o.Nodes != 0 || o.Edges != 0:
		err = usage.Errorf("only the demo's size can be chosen; %s has the nodes and edges of its files", o.Data)
	default:
		err = g.read(ctx, c, s, &o)
	}
	if err == nil {
		err = g.split(o)
	}
	if err == nil {
		err = g.hash()
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Nodes returns the number of nodes.
func (g *Graph) Nodes() int { return len(g.Labels) }

// Edges returns the number of edges, each counted once.
func (g *Graph) Edges() int { return len(g.Adjacency.Indices) / 2 }

// Propagation returns the sparse, symmetric matrix by which a graph convolution
// multiplies (Kipf and Welling, 2017): D^-1/2 (A + I) D^-1/2, where D holds the
// row sums of A + I.
func (g *Graph) Propagation() *Matrix { return graph.Propagation(g.Adjacency) }

// The limits of the demo, at which it takes about 3 GB.
const maxDemoNodes, maxDemoEdges = 1 << 22, 1 << 26

func (g *Graph) generate(o GraphOptions) error {
	g.Name, g.Generated = Demo+" (generated)", true
	if o.Target != "" || o.Standardize || o.Sensitive != "" && o.Sensitive != DemoSensitive {
		return usage.Errorf("the demo is generated ready for use, with its own target and the sensitive column %q; --target and --standardize are for other data", DemoSensitive)
	}
	nodes, edges := o.Nodes, o.Edges
	if nodes == 0 {
		nodes = 2000
	}
	if nodes < synthetic.MinNodes || nodes > maxDemoNodes {
		return usage.Errorf("the demo cannot have %d nodes; give %d to %d", nodes, synthetic.MinNodes, maxDemoNodes)
	}
	most := min(synthetic.MaxEdges(nodes), maxDemoEdges)
	if edges == 0 {
		edges = min(8*nodes, most)
	}
	if edges < 0 || edges > most {
		return usage.Errorf("the demo cannot have %d edges between %d nodes; give 1 to %d", edges, nodes, most)
	}
	made := synthetic.NewGraph(order.Mix(o.SplitSeed, 3), nodes, edges)
	g.Encoding = numericEncoding(synthetic.Features, []string{"0", "1"})
	g.Kind, g.Groups = Graphs, []string{"0", "1"}
	g.X = &Matrix{Rows: nodes, Cols: synthetic.Features, Values: made.Values}
	g.Labels, g.Sensitive, g.Adjacency = made.Labels, made.Groups, graph.Adjacency(nodes, made.Edges)
	return nil
}

// DemoSensitive is the name of the sensitive column of the generated graph, and of the generated table of classes.
const DemoSensitive = "group"

func (g *Graph) split(o GraphOptions) error {
	var labelled []int32
	for node, label := range g.Labels {
		if label != Unknown {
			labelled = append(labelled, int32(node))
		}
	}
	n := len(labelled)
	if n < 4 {
		return usage.Errorf("%s has %s, but its three splits need 4 or more", o.Data, count(n, "labelled node"))
	}
	shuffle := order.Epochs{Items: int64(n), Seed: order.Mix(o.SplitSeed, 2)}
	take := func(from, to int) []int32 {
		nodes := make([]int32, to-from)
		for i := range nodes {
			place, _ := shuffle.At(int64(from + i))
			nodes[i] = labelled[place]
		}
		slices.Sort(nodes)
		return nodes
	}
	train := n / 2
	if o.TrainNodes > 0 {
		train = min(train, o.TrainNodes)
	}
	g.Train, g.Val, g.Test = take(0, train), take(n/2, 3*n/4), take(3*n/4, n)
	return nil
}

func (g *Graph) hash() error {
	hash := sha256.New()
	if err := json.NewEncoder(hash).Encode([]any{g.Encoding, g.Groups, len(g.Train)}); err != nil {
		return usage.Errorf("%s holds numbers too large to average: %w", g.Name, err)
	}
	writeMatrix(hash, g.X)
	writeNumbers(hash, g.Adjacency.Starts)
	for _, numbers := range [][]int32{g.Adjacency.Indices, g.Labels, g.Sensitive, g.Train, g.Val, g.Test} {
		writeNumbers(hash, numbers)
	}
	g.Hash = hex.EncodeToString(hash.Sum(nil))
	return nil
}
