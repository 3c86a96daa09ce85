package train

import (
	"slices"

	"thalweg/models"
	"thalweg/optimizers"
)

// preset is what a --model name stands for.
type preset struct {
	name string
	// open reads the data, and settles what depends on it.
	open  func(*opening) (task, error)
	gpt   models.GPT
	data  string
	batch int
	// dtype is what --dtype auto means, or "" for the fastest.
	dtype string
	// The default budgets: steps on the demo, and tokens on any other data at most.
	demoSteps, tokens int
}

// The first is the default.
var presets = []preset{
	{name: "tinystories-10m", open: openText, gpt: models.TinyStories10M(), data: "tinystories", batch: 16, demoSteps: 160, tokens: 20e6},
	{name: "tinystories-1m", open: openText, gpt: models.TinyStories1M(), data: "tinystories", batch: 16, demoSteps: 600, tokens: 20e6},
}

// tuning is the defaults of one model with one optimizer.
type tuning struct {
	model, opt                             string
	lr, momentum, beta1, beta2, eps, decay float64
	clip, warmup                           float64 // the warmup is a share of the steps
}

// no marks a flag that the optimizer does not have.
const no = -1

var tunings = []tuning{
	// model, optimizer, lr, momentum, beta1, beta2, eps, weight decay, clip, warmup
	{"tinystories-10m", "sgd", 0.3, no, no, no, no, 0, 1, 0.1},
	{"tinystories-10m", "momentum", 0.1, 0.9, no, no, no, 0, 1, 0.1},
	{"tinystories-10m", "nesterov", 0.1, 0.9, no, no, no, 0, 1, 0.1},
	{"tinystories-10m", "adagrad", 2e-3, no, no, no, 1e-10, 0, 1, 0.1},
	{"tinystories-10m", "rmsprop", 2e-4, 0, no, 0.99, 1e-8, 0, 1, 0.1},
	{"tinystories-10m", "adam", 1e-3, no, 0.9, 0.95, 1e-8, 0, 1, 0.1},
	{"tinystories-10m", "amsgrad", 1e-3, no, 0.9, 0.95, 1e-8, 0, 1, 0.1},
	{"tinystories-10m", "adamw", 1e-3, no, 0.9, 0.95, 1e-8, 0.1, 1, 0.1},
	{"tinystories-10m", "lars", 3, 0.9, no, no, no, 0, 1, 0.1},
	{"tinystories-10m", "muon", 3e-3, 0.95, 0.9, 0.95, 1e-8, 0.1, 1, 0.1},

	{"tinystories-1m", "sgd", 0.5, no, no, no, no, 0, 1, 0.1},
	{"tinystories-1m", "momentum", 0.15, 0.9, no, no, no, 0, 1, 0.1},
	{"tinystories-1m", "nesterov", 0.15, 0.9, no, no, no, 0, 1, 0.1},
	{"tinystories-1m", "adagrad", 5e-3, no, no, no, 1e-10, 0, 1, 0.1},
	{"tinystories-1m", "rmsprop", 5e-4, 0, no, 0.99, 1e-8, 0, 1, 0.1},
	{"tinystories-1m", "adam", 3e-3, no, 0.9, 0.95, 1e-8, 0, 1, 0.1},
	{"tinystories-1m", "amsgrad", 3e-3, no, 0.9, 0.95, 1e-8, 0, 1, 0.1},
	{"tinystories-1m", "adamw", 3e-3, no, 0.9, 0.95, 1e-8, 0.1, 1, 0.1},
	{"tinystories-1m", "lars", 5, 0.9, no, no, no, 0, 1, 0.1},
	{"tinystories-1m", "muon", 1e-2, 0.95, 0.9, 0.95, 1e-8, 0.1, 1, 0.1},
}

// custom stands in config.toml for a model or an optimizer that a Go program supplied.
const custom = "custom"

// tuningFor finds a pair's row. A model without one gets the optimizer's first
// row, and an optimizer without one has no hyperparameter flags; neither has a rate.
func tuningFor(model, opt string) tuning {
	if i := slices.IndexFunc(tunings, func(t tuning) bool { return t.model == model && t.opt == opt }); i >= 0 {
		return tunings[i]
	}
	t := tuning{model, opt, no, no, no, no, no, no, 1, 0.1}
	if i := slices.IndexFunc(tunings, func(t tuning) bool { return t.opt == opt }); i >= 0 {
		t = tunings[i]
	}
	t.lr = no
	return t
}

// hyperparameter is a flag that only some optimizers have.
type hyperparameter struct {
	flag  string
	value float64
}

func (t tuning) hyperparameters() []hyperparameter {
	return []hyperparameter{{"momentum", t.momentum}, {"beta1", t.beta1}, {"beta2", t.beta2}, {"eps", t.eps}, {"weight-decay", t.decay}}
}

// larsTrust is the paper's.
const larsTrust = 0.001

// rules returns the rule behind each --opt name, with the hyperparameters of s.
func (s *Settings) rules() map[string]optimizers.Rule {
	momentum, decay := valueOr(s.Momentum, 0), valueOr(s.WeightDecay, 0)
	beta1, beta2, eps := valueOr(s.Beta1, 0), valueOr(s.Beta2, 0), valueOr(s.Eps, 0)
	adamW := optimizers.AdamW{Beta1: beta1, Beta2: beta2, Eps: eps, WeightDecay: decay}
	return map[string]optimizers.Rule{
		"sgd":      optimizers.SGD{WeightDecay: decay},
		"momentum": optimizers.Momentum{Momentum: momentum, WeightDecay: decay},
		"nesterov": optimizers.Nesterov{Momentum: momentum, WeightDecay: decay},
		"adagrad":  optimizers.AdaGrad{Eps: eps, WeightDecay: decay},
		"rmsprop":  optimizers.RMSProp{Beta2: beta2, Eps: eps, Momentum: momentum, WeightDecay: decay},
		"adam":     optimizers.Adam{Beta1: beta1, Beta2: beta2, Eps: eps, WeightDecay: decay},
		"amsgrad":  optimizers.AMSGrad{Beta1: beta1, Beta2: beta2, Eps: eps, WeightDecay: decay},
		"adamw":    adamW,
		"lars":     optimizers.LARS{Momentum: momentum, Trust: larsTrust, WeightDecay: decay},
		"muon":     optimizers.Muon{Momentum: momentum, Nesterov: true, Scaling: optimizers.MatchAdamW, AdamW: adamW},
	}
}
