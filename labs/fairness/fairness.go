package fairness

import (
	"cmp"
	"context"
	"math"

	"thalweg/data"
	"thalweg/internal/usage"
	"thalweg/labs/lab"
	"thalweg/train"
)

// Lab holds the flags.
type Lab struct {
	Data        string   `placeholder:"NAME|PATH" help:"The table; adult by default. It needs held-out rows."`
	Column      string   `placeholder:"COLUMN" help:"The table's column of groups; sex by default."`
	Graph       string   `placeholder:"NAME|PATH" help:"The graph; demo (generated) by default."`
	GraphColumn string   `placeholder:"COLUMN" help:"The graph's column of groups. Those of demo, nba and pokec-z are known."`
	Gap         *float64 `placeholder:"SHARE" help:"The allowed gap; 0.02 by default."`
}

const adult = "adult"

func (l *Lab) graphColumn() string {
	known := map[string]string{"": data.DemoSensitive, data.Demo: data.DemoSensitive, "nba": "country", "pokec-z": "region"}
	return cmp.Or(l.GraphColumn, known[l.Graph])
}

// Validate implements [lab.Lab].
func (l *Lab) Validate() error {
	if l.Gap != nil && !(0 < *l.Gap && *l.Gap <= 0.5) {
		return usage.Errorf("--gap is %v: give a share above 0, and up to 0.5", *l.Gap)
	}
	if l.graphColumn() == "" {
		return usage.Errorf("give --graph-column, the column of %s that holds the groups", l.Graph)
	}
	return nil
}

func settings(model, source, column string) train.Settings {
	s := train.Settings{Model: &model, Data: &source, Fair: &column, LogEvery: new(0), SharpnessEvery: new(0)}
	if source == data.Demo && model == "logreg" {
		s.Fair = new(data.DemoSensitive)
	} else if !data.IsNamed(source) {
		s.Standardize = new(true)
	}
	return s
}

// Perform implements [lab.Lab].
func (l *Lab) Perform(ctx context.Context, n *lab.Notebook) error {
	gap, seeds, source := *cmp.Or(l.Gap, new(0.02)), n.Seeds(5), cmp.Or(l.Data, adult)
	if n.Quick {
		// A wider gap gives a finite difference that one seed can measure.
		gap, seeds, source = *cmp.Or(l.Gap, new(0.08)), n.Seeds(1), cmp.Or(l.Data, data.Demo)
	}
	table := study{name: "table", base: settings("logreg", source, cmp.Or(l.Column, "sex")), gap: gap, seeds: seeds, triesInfeasible: true}
	graph := study{name: "graph", base: settings("gcn", cmp.Or(l.Graph, data.Demo), l.graphColumn()), gap: gap, seeds: seeds}
	if n.Quick && l.Graph == "" {
		graph.base.Nodes, graph.base.Steps = new(800), new(500)
	}
	for _, s := range []*study{&table, &graph} {
		if err := s.perform(ctx, n.Console); err != nil {
			return err
		}
		s.write(n)
	}

	n.Claim("On the table, every method ends at the allowed gap on every seed: the largest distance", lab.Below(0.005),
		table.worst(func(t trial) float64 { return math.Abs(t.TrainGap - gap) }))
	if source == adult {
		n.Claim("On Adult, every such run keeps its test accuracy: the lowest", lab.Above(0.82), -table.worst(func(t trial) float64 { return -t.TestAccuracy }))
	}
	n.Claim("On the table, the multiplier is the price of the gap: its ratio to the finite difference", lab.Near(1, 0.1), table.price()/table.difference())
	n.Claim("Parity at half its cost in loss is reported as infeasible: the violation that is left", lab.Above(0), table.infeasibleBy)
	n.Claim("On the graph, every method removes most of the excess gap: the largest share that is left", lab.Below(0.1),
		graph.worst(func(t trial) float64 { return max(t.TrainGap-gap, 0) })/max(mean(graph.trials[unconstrained], trainGap)-gap, 0))
	return nil
}
