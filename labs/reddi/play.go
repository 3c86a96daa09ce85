package reddi

import (
	"context"
	"errors"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/optimizers"
)

// method is a rule with its step size.
type method struct {
	key, name string
	rule      optimizers.Rule
	rate      func(t float64) float64
	// forgets says that its v is a moving average, which is the fault.
	forgets bool
}

// methods follow the paper: a step of alpha/sqrt(t), no bias correction, no eps.
func (p problem) methods() []method {
	adam := optimizers.Adam{Beta1: p.beta1, Beta2: p.beta2, Uncorrected: true}
	decaying := func(t float64) float64 { return p.alpha / math.Sqrt(t) }
	return []method{
		{"adam", "Adam", adam, decaying, true},
		{"rmsprop", "RMSProp", optimizers.RMSProp{Beta2: p.beta2}, decaying, true},
		{"amsgrad", "AMSGrad", optimizers.AMSGrad(adam), decaying, false},
		// AdaGrad's growing sum is its decay.
		{"adagrad", "AdaGrad", optimizers.AdaGrad{}, func(float64) float64 { return p.alpha }, false},
	}
}

// track is how a method fared on one stream. Its slices have a value for each stop.
type track struct {
	x, averageRegret []float64
	// low and high bound x since the stop before.
	low, high []float64
	// settled is the number of updates from which x stayed beyond one edge. It
	// is past the last step if x did not end there.
	settled int
	// The sums of g x, g and g² over all steps.
	losses, gradients, squares float64
}

// side is 1 or -1 beyond an edge, and 0 between them.
func side(x float64) int {
	if math.Abs(x) > edge {
		return int(math.Copysign(1, x))
	}
	return 0
}

// player takes steps on all streams of a problem at once.
type player struct {
	device            autograd.Device
	optimizer         *optimizers.Optimizer
	weights, gradient *autograd.Variable
	x, g              *tensor.Dense
}

func newPlayer(device autograd.Device, p problem, rule optimizers.Rule) (*player, error) {
	layout, err := autograd.NewLayout([]autograd.Parameter{{Name: "x", Shape: autograd.Shape{p.streams}, Role: autograd.Bias}})
	if err != nil {
		return nil, err
	}
	pl := &player{
		device: device, weights: layout.NewVariable("x"), gradient: layout.NewVariable("g"),
		x: tensor.New(tensor.WithBacking(slices.Repeat([]float64{p.start}, p.streams))),
		g: tensor.New(tensor.WithBacking(make([]float64, p.streams))),
	}
	settings := optimizers.Settings{Rule: rule, Within: optimizers.Box{Low: -1, High: 1}}
	if pl.optimizer, err = optimizers.New(device, layout, pl.weights, pl.gradient, settings); err != nil {
		return nil, err
	}
	return pl, device.Write(pl.weights, 0, pl.x)
}

// step applies g to x.
func (pl *player) step(t int, rate float64) error {
	if err := pl.device.Write(pl.gradient, 0, pl.g); err != nil {
		return err
	}
	if err := pl.optimizer.Update(t-1, rate, 0); err != nil {
		return err
	}
	return pl.device.Read(pl.weights, 0, pl.x)
}

// play runs a method up to the last of the stops, which rise, and returns a track for each stream.
func play(ctx context.Context, p problem, m method, stops []int) (tracks []track, err error) {
	set, err := cpu.Best()
	if err != nil {
		return nil, err
	}
	device, err := cpu.Open(cpu.Options{InstructionSet: set, Precision: autograd.F64, Threads: 1})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, device.Close()) }()
	pl, err := newPlayer(device, p, m.rule)
	if err != nil {
		return nil, err
	}

	tracks = make([]track, p.streams)
	x, g, before := pl.x.Float64s(), pl.g.Float64s(), make([]float64, p.streams)
	t := 0
	for i, stop := range stops {
		for s := range tracks {
			tracks[s].low, tracks[s].high = append(tracks[s].low, 1), append(tracks[s].high, -1)
		}
		for t < stop {
			if t++; t%4096 == 1 && ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			for s := range g {
				g[s], before[s] = p.gradient(s, t), x[s]
			}
			if err := pl.step(t, m.rate(float64(t))); err != nil {
				return nil, err
			}
			for s := range tracks {
				tracks[s].note(t, i, g[s], before[s], x[s])
			}
		}
		for s := range tracks {
			// The best fixed point in hindsight has the loss -|sum of g|.
			k := &tracks[s]
			k.x, k.averageRegret = append(k.x, x[s]), append(k.averageRegret, (k.losses+math.Abs(k.gradients))/float64(t))
		}
	}
	return tracks, nil
}

// note records update t, on the way to a stop.
func (k *track) note(t, stop int, g, before, after float64) {
	k.losses, k.gradients, k.squares = k.losses+g*before, k.gradients+g, k.squares+g*g
	k.low[stop], k.high[stop] = min(k.low[stop], after), max(k.high[stop], after)
	if side(after) == 0 {
		k.settled = t + 1
	} else if side(after) != side(before) {
		k.settled = t
	}
}
