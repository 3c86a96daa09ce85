package train

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/console"
	"thalweg/train/run"
)

var gcnPreset = preset{
	name: "gcn", open: orFair(openGCN), reopen: reopenGCN,
	flags: slices.Concat(fairFlags, []string{"layers", "width", "target", "standardize", "nodes", "edges"}),
	data:  data.Demo, dtype: "f32", demoSteps: 300,
	tuning: tuning{beta2: 0.999, decay: 1, warmup: 0.05, rates: rates{
		"sgd": 0.5, "momentum": 0.1, "nesterov": 0.1, "adagrad": 3e-2, "rmsprop": 3e-3,
		"adam": 5e-3, "amsgrad": 5e-3, "adamw": 1e-2, "lars": 3, "muon": 1e-2,
	}},
}

// gcnTask is a graph whose nodes are classified. Every step has all the training nodes.
type gcnTask struct {
	known   facts
	graph   *data.Graph
	splits  []split // train, val and test
	seed    uint64
	init    string
	console *console.Console
	scorers scorers
}

func (s *Settings) openGraph(ctx context.Context, log io.Writer) (*data.Graph, error) {
	return data.OpenGraph(ctx, data.GraphOptions{
		Data: *s.Data, Target: valueOr(s.Target, ""), Sensitive: valueOr(s.Fair, ""), Standardize: valueOr(s.Standardize, false),
		Nodes: valueOr(s.Nodes, 0), Edges: valueOr(s.Edges, 0), Offline: valueOr(s.Offline, false), Log: log,
	})
}

func (s *Settings) gcn(e *data.Encoding) models.GCN {
	fill(&s.Layers, 1)
	fill(&s.Width, 16)
	return models.GCN{Features: e.Features(), Layers: *s.Layers, Width: *s.Width, Classes: len(e.Classes)}
}

// over gives a model its graph.
func over(g *data.Graph, m models.GCN) models.GCN {
	m.Adjacency = models.NewAdjacency(g.Adjacency.Starts, g.Adjacency.Indices)
	m.Smoothed = m.Adjacency.Smooth(g.X.Cols, g.X.Row)
	return m
}

// checkEncoding refuses a graph whose features or classes mean something else than those that weights know.
func checkEncoding(g *data.Graph, known *data.Encoding) error {
	theirs, err := json.Marshal(known)
	if ours, _ := json.Marshal(g.Encoding); err == nil && !bytes.Equal(ours, theirs) {
		return usage.Errorf("the nodes of %s differ from those that the model was trained on in their columns, classes or scales: give a graph like that one", g.Name)
	}
	return err
}

func openGCN(o *opening) (task, error) {
	s := o.settings
	if s.Val != nil {
		return nil, usage.Errorf("a graph validates on a quarter of its own labelled nodes: leave --val out")
	}
	fill(&s.Data, o.preset.data)
	inherited, err := o.inheritEncoding()
	if err != nil {
		return nil, err
	}
	g, err := s.openGraph(o.ctx, o.log)
	if err == nil && inherited != nil {
		err = checkEncoding(g, inherited)
	}
	if err != nil {
		return nil, err
	}
	model, nodes := s.gcn(g.Encoding), len(g.Train)
	if err := model.Validate(); err != nil {
		return nil, err
	}
	if fill(&s.Batch, nodes); *s.Batch != nodes {
		return nil, usage.Errorf("a step of gcn goes over the whole graph, and so takes all %d training nodes: leave --batch out", nodes)
	}
	if s.Epochs == nil {
		fill(&s.Steps, o.preset.demoSteps)
	}
	fill(&s.NoiseEvery, 0) // A whole batch has no noise.
	encoding, err := json.Marshal(g.Encoding)
	t := &gcnTask{graph: g, seed: uint64(*s.Seed), init: valueOr(s.Init, ""), console: o.console, scorers: scorers{}, known: facts{
		model: over(g, model), unit: "nodes", itemsPerExample: 1, examples: nodes, microBatch: nodes, whole: true, sameBatch: true,
		validationGap: 10 * nodes, description: g.Describe(), hash: g.Hash, files: map[string][]byte{encodingFile: encoding},
	}}
	// One size of pass serves all splits, since each compiled pass holds the graph.
	size := max(nodes, len(g.Val), len(g.Test))
	t.splits = []split{nodeSplit("train", g, g.Train, size), nodeSplit("val", g, g.Val, size), nodeSplit("test", g, g.Test, size)}
	g.X = nil // The model has what it needs of them.
	return t, err
}

func nodeSplit(name string, g *data.Graph, nodes []int32, size int) split {
	of := split{name: name, count: len(nodes), size: size}
	for _, node := range nodes {
		if of.labels = append(of.labels, g.Labels[node]); g.Sensitive != nil {
			of.groups = append(of.groups, g.Sensitive[node])
		}
	}
	of.fill = func(first int, inputs []*tensor.Dense) int {
		chosen, labels := inputs[0].Int32s(), inputs[1].Int32s()
		count := copy(chosen, nodes[first:])
		for i := copy(labels, of.labels[first:]); i < len(labels); i++ {
			chosen[i], labels[i] = 0, data.Padding
		}
		return count
	}
	return of
}

func (t *gcnTask) facts() facts            { return t.known }
func (t *gcnTask) handOver(*Network) error { return nil }
func (t *gcnTask) Close() error            { return nil }
func (t *gcnTask) example(_, i int) int    { return i }

func (t *gcnTask) population() population {
	return population{t.graph.Classes, t.graph.Groups, t.splits}
}

func (t *gcnTask) initialize(n *Network) error {
	if t.init != "" {
		return n.Import(t.init)
	}
	return n.Initialize(t.seed)
}

func (t *gcnTask) fill(_, first int, inputs []*tensor.Dense) error {
	t.splits[0].fill(first, inputs)
	return nil
}

func (t *gcnTask) sample(inputs []*tensor.Dense) error { return t.fill(0, 0, inputs) }

func (t *gcnTask) score(ctx context.Context, n *Network, of split, s *Step, predictions []int32) error {
	return t.scorers.record(ctx, n, of, s, predictions, t.console)
}

func (t *gcnTask) validate(ctx context.Context, n *Network, _ int, s *Step) error {
	if err := t.score(ctx, n, t.splits[1], s, nil); err != nil || !s.Last {
		return err
	}
	return t.score(ctx, n, t.splits[2], s, nil)
}

func (t *gcnTask) conclude(_ context.Context, _ *Network, summary *run.Summary) error {
	summary.Details["data"] = t.graph.Name
	return nil
}

// reopenGCN evaluates on the test nodes of a named graph, and on all labelled nodes of another.
func reopenGCN(_ preset, m *Trained, s saved) (_ models.Model, err error) {
	if m.Encoding, err = storedEncoding(s.checkpoint); err != nil {
		return nil, err
	}
	model := s.settings.gcn(m.Encoding)
	m.evaluate = func(ctx context.Context, path string) (Evaluation, error) {
		settings := s.settings
		if settings.Data, settings.Offline = &path, &m.offline; path != data.Demo {
			settings.Nodes, settings.Edges = nil, nil
			settings.Standardize = new(valueOr(settings.Standardize, false) || data.IsNamed(*s.settings.Data))
		}
		g, err := settings.openGraph(ctx, m.log)
		if err != nil {
			return Evaluation{}, err
		}
		if err := checkEncoding(g, m.Encoding); err != nil {
			return Evaluation{}, err
		}
		nodes := g.Test
		if !data.IsNamed(path) {
			nodes = nil
			for node, label := range g.Labels {
				if label != data.Unknown {
					nodes = append(nodes, int32(node))
				}
			}
		}
		network := *m.Network
		network.Model = over(g, model)
		return scorers{}.score(ctx, &network, nodeSplit("", g, nodes, len(nodes)), nil, console.New(m.log))
	}
	return model, model.Validate()
}
