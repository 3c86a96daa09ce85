package duality

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/optimize/convex/lp"

	"thalweg/autograd"
	"thalweg/internal/plot"
	"thalweg/labs/lab"
	"thalweg/optimizers/constrained"
	"thalweg/optimizers/saddle"
)

const (
	states, actions = 6, 3
	pairs           = states * actions
	discount        = 0.9
)

// process is a Markov decision process that starts in a uniformly random state.
// Rewards and costs are discounted means, so they lie between 0 and 1.
type process struct {
	next         []float64 // [states, actions, states]
	reward, cost []float64 // [states, actions]
}

func randomProcess(seed int) (p process) {
	random := rand.New(rand.NewPCG(uint64(seed), 1))
	for range pairs {
		odds := make([]float64, states)
		for s := range odds {
			odds[s] = math.Pow(random.Float64(), 3)
		}
		floats.Scale(1/floats.Sum(odds), odds)
		reward := random.Float64()
		// What pays tends to cost, so that a budget matters.
		p.next, p.reward, p.cost = append(p.next, odds...), append(p.reward, reward), append(p.cost, (reward+random.Float64())/2)
	}
	return p
}

// program maximizes a gain within a budget, over how often each action is taken in each state.
func (p process) program(gain []float64, budget float64) (best float64, occupancy []float64, err error) {
	flow := mat.NewDense(states+1, pairs+1, nil)
	for pair := range pairs {
		for s := range states {
			flow.Set(s, pair, -discount*p.next[pair*states+s])
		}
		flow.Set(pair/actions, pair, flow.At(pair/actions, pair)+1)
	}
	flow.SetRow(states, append(slices.Clone(p.cost), 1))
	sources := append(slices.Repeat([]float64{(1 - discount) / states}, states), budget)
	least, occupancy, err := lp.Simplex(append(floats.ScaleTo(make([]float64, pairs), -1, gain), 0), flow, sources, 1e-12, nil)
	if err != nil {
		return 0, nil, fmt.Errorf("the decision process's linear program: %w", err)
	}
	return -least, occupancy[:pairs], nil
}

// optimum is what the linear program says.
type optimum struct{ budget, reward, price float64 }

// solve sets the budget half way from the cheapest policy's cost to that of the best one.
func (p process) solve() (o optimum, err error) {
	saving, _, err1 := p.program(floats.ScaleTo(make([]float64, pairs), -1, p.cost), 1)
	_, greedy, err2 := p.program(p.reward, 1)
	if err := cmp.Or(err1, err2); err != nil {
		return o, err
	}
	const more = 1e-6
	o.budget = (floats.Dot(greedy, p.cost) - saving) / 2
	richer, _, err1 := p.program(p.reward, o.budget+more)
	o.reward, _, err2 = p.program(p.reward, o.budget)
	o.price = (richer - o.reward) / more
	return o, cmp.Or(err1, err2)
}

// problem is the same over the policy, in which it is not convex.
func (p process) problem(budget float64) (constrained.Problem, error) {
	layout, err := autograd.NewLayout([]autograd.Parameter{{Name: "policy", Shape: autograd.Shape{states, actions}}})
	if err != nil {
		return constrained.Problem{}, err
	}
	point := layout.NewVariable("policy")
	policy := layout.Slots()[0].In(point.Value())
	next := autograd.NewTable(autograd.Float, p.next, states, actions, states)
	power := next.Mul(policy.Reshape(states, actions, 1)).Sum(1).Reshape(states, states).Scale(discount)
	// The sum of the powers of M is (1 + M)(1 + M²)(1 + M⁴)...; nine factors leave out 0.9^512.
	visits := autograd.Const((1-discount)/states, 1, states)
	for range 9 {
		visits, power = visits.Add(visits.MatMul(power)), power.MatMul(power)
	}
	mean := func(of []float64) *autograd.Value {
		return visits.T().Mul(policy).Mul(autograd.NewTable(autograd.Float, of, states, actions)).SumAll()
	}
	return constrained.Problem{
		Point: point, Layout: layout, Within: saddle.EntropicSimplex{}, Objective: mean(p.reward).Neg(),
		Constraints: []constrained.Constraint{constrained.AtMost("cost", mean(p.cost), budget)},
	}, nil
}

func decisionProcesses(ctx context.Context, n *lab.Notebook) error {
	const strides = 200
	seeds, stride := n.Seeds(5), 200
	if n.Quick {
		seeds, stride = n.Seeds(1), 25
	}
	settings := constrained.Settings{Method: constrained.PrimalDual, Rate: 10, DualRate: 3, Penalty: 3, Saddle: saddle.Settings{Method: saddle.MirrorProx}}
	n.Section("A constrained decision process", fmt.Sprintf("The best reward within a budget, for %d states, %d actions and a discount of %g. "+
		"Mirror-prox moves the policy and the multiplier, on the augmented Lagrangian.", states, actions, discount))
	chart := plot.Chart{Title: "Primal-dual against the linear program", X: plot.Axis{Label: "step", Scale: plot.Log}, Y: plot.Axis{Label: "error in reward + excess cost", Scale: plot.Log, Min: new(1e-12)}}
	var results []map[string]float64
	var rewardError, excess, priceError float64
	for seed := range seeds {
		p := randomProcess(seed)
		want, err := p.solve()
		if err != nil {
			return err
		}
		problem, err := p.problem(want.budget)
		if err != nil {
			return err
		}
		reports, err := follow(ctx, problem, slices.Repeat([]float64{1.0 / actions}, pairs), settings, strides, stride)
		if err != nil {
			return err
		}
		series := plot.Series{Name: fmt.Sprint("seed ", seed), Color: plot.Color(seed)}
		for i, r := range reports {
			series.X, series.Y = append(series.X, float64((i+1)*stride)), append(series.Y, math.Abs(r.Objective+want.reward)+r.Violation)
		}
		r := reports[strides-1]
		price := r.Constraints[0].Multipliers[0]
		rewardError, excess, priceError = max(rewardError, math.Abs(r.Objective+want.reward)), max(excess, r.Violation), max(priceError, math.Abs(price/want.price-1))
		results = append(results, map[string]float64{"reward": -r.Objective, "program_reward": want.reward, "multiplier": price, "program_price": want.price})
		chart.Series = append(chart.Series, series)
	}
	n.Plot("mdp", chart)
	n.Result("mdp", results)
	n.Claim("Primal-dual over the policy earns what the linear program does: the largest difference", lab.Below(1e-4), rewardError)
	n.Claim("It keeps to the budget: the largest excess", lab.Below(1e-4), excess)
	n.Claim("Its multiplier is the reward that more budget would buy: the largest relative difference", lab.Below(0.01), priceError)
	return nil
}
