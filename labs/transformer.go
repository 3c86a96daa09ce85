package labs

import (
	"thalweg/labs/batchsize"
	"thalweg/labs/optimizers"
	"thalweg/labs/schedules"
)

// TransformerLabs is a group of labs.
type TransformerLabs struct {
	Optimizers optimizers.Lab `cmd:"" name:"optimizers" help:"Five optimizers train a transformer on one budget, each at its tuned rate; and L2 against decoupled decay."`
	Schedules  schedules.Lab  `cmd:"" name:"schedules" help:"What warmup, cosine decay and clipping do for a transformer, and the noise floor at each rate."`
	BatchSize  batchsize.Lab  `cmd:"" name:"batch-size" help:"Steps, tokens and seconds to a target loss at each batch; the critical batch beside the noise scale."`
}
