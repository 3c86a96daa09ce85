package train

import (
	"cmp"

	"thalweg/optimizers"
)

// tuning is a model's defaults for training. Its rates are tuned under the others.
type tuning struct {
	rates rates
	// beta2 is for Adam and its kin, and decay for the optimizers that decouple it.
	beta2, decay float64
	// momentum, unless 0, replaces 0.9 for --momentum and --beta1.
	momentum     float64
	clip, warmup float64 // the warmup is a share of the steps
}

// rates has the peak learning rate of each optimizer.
type rates map[string]float64

// DefaultRate is the peak rate that a model trains at with an optimizer, unless it is given another.
func DefaultRate(model, opt string) (float64, error) {
	s := Settings{Model: &model, Opt: &opt}
	p, err := presetOf(&s)
	if err == nil {
		err = s.resolve(p, false)
	}
	return valueOr(s.LR, 0), err
}

// custom stands in config.toml for a model or an optimizer that a Go program supplied.
const custom = "custom"

// hyperparameterFlags are the flags that only some optimizers have.
var hyperparameterFlags = []string{"momentum", "beta1", "beta2", "eps", "weight-decay"}

// hyperparameters holds the default of each such flag that an optimizer has.
func (t tuning) hyperparameters(opt string) map[string]float64 {
	momentum := cmp.Or(t.momentum, 0.9)
	switch opt {
	case "sgd":
		return map[string]float64{"weight-decay": 0}
	case "momentum", "nesterov", "lars":
		return map[string]float64{"momentum": momentum, "weight-decay": 0}
	case "adagrad":
		return map[string]float64{"eps": 1e-10, "weight-decay": 0}
	case "rmsprop":
		return map[string]float64{"momentum": 0, "beta2": 0.99, "eps": 1e-8, "weight-decay": 0}
	case "adam", "amsgrad":
		return map[string]float64{"beta1": momentum, "beta2": t.beta2, "eps": 1e-8, "weight-decay": 0}
	case "adamw":
		return map[string]float64{"beta1": momentum, "beta2": t.beta2, "eps": 1e-8, "weight-decay": t.decay}
	case "muon":
		return map[string]float64{"momentum": 0.95, "beta1": momentum, "beta2": t.beta2, "eps": 1e-8, "weight-decay": t.decay}
	}
	return nil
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
