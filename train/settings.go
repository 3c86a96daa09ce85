package train

// Settings are the training flags. Each field is the flag, and the key of
// config.toml, that its tag names. A nil field was not given and gets its
// default, so an explicit 0 means 0:
//
//	train.Settings{Data: new("demo"), LR: new(3e-4), Clip: new(0.0)}
//
// The tag "in" is the interval that a number must lie in.
type Settings struct {
	Model   *string  `toml:"model" group:"Model" arg:"NAME" help:"tinystories-10m (the default), tinystories-1m, cifar-cnn, tanh-net, mlp, logreg, gcn or gan."`
	Layers  *int     `toml:"layers" group:"Model" in:"[1,128]" help:"Transformer blocks, or the hidden layers of mlp, gcn or gan."`
	Width   *int     `toml:"width" group:"Model" in:"[1,65536]" help:"Width of the residual stream, or of a hidden layer."`
	Heads   *int     `toml:"heads" group:"Model" in:"[1,65536]" help:"Attention heads; they must divide the width."`
	Context *int     `toml:"context" group:"Model" in:"[1,1048576]" help:"Tokens in a sequence."`
	Vocab   *int     `toml:"vocab" group:"Model" in:"[1,4194304]" help:"Size of the vocabulary."`
	Dropout *float64 `toml:"dropout" group:"Model" in:"[0,1)" help:"Dropout rate."`
	Init    *string  `toml:"init" group:"Model" arg:"PATH" help:"Start from these weights: a safetensors file, a run or a GPT-2 folder."`

	Data        *string  `toml:"data" group:"Data" arg:"NAME|PATH" help:"A named set (see train data list), demo (generated), or a file or folder of text, images or table rows."`
	Val         *string  `toml:"val" group:"Data" arg:"PATH" help:"Data to validate on."`
	Holdout     *float64 `toml:"holdout" group:"Data" in:"[0,1)" arg:"SHARE" help:"Never validate on a test split: hold out this share of the training data instead, and report test_* apart."`
	Target      *string  `toml:"target" group:"Data" arg:"COLUMN" help:"The CSV column to predict, by name or number; the last by default."`
	Standardize *bool    `toml:"standardize" group:"Data" help:"Scale a table's numeric columns to mean 0 and deviation 1."`
	Augment     *bool    `toml:"augment" group:"Data" help:"Crop and flip the training images at random."`
	Tokenizer   *string  `toml:"tokenizer" group:"Data" arg:"PATH" help:"Use this tokenizer instead of learning one."`
	Nodes       *int     `toml:"nodes" group:"Data" in:"[1,1e9]" help:"Nodes of gcn's generated graph; 2,000 by default."`
	Edges       *int     `toml:"edges" group:"Data" in:"[1,1e9]" help:"Edges of gcn's generated graph; 8 a node by default."`
	Offline     *bool    `toml:"offline" group:"Data" help:"Never download."`

	Opt         *string  `toml:"opt" group:"Optimizer" arg:"NAME" help:"sgd, momentum, nesterov, adagrad, rmsprop, adam, amsgrad, adamw (the default, except for tanh-net), lars or muon."`
	LR          *float64 `toml:"lr" group:"Optimizer" in:"[0,+Inf)" help:"Peak learning rate."`
	Momentum    *float64 `toml:"momentum" group:"Optimizer" in:"[0,1)" help:"Momentum."`
	Beta1       *float64 `toml:"beta1" group:"Optimizer" in:"[0,1)" help:"Decay of the gradient's running mean."`
	Beta2       *float64 `toml:"beta2" group:"Optimizer" in:"[0,1)" help:"Decay of the squared gradient's running mean; also RMSProp's."`
	Eps         *float64 `toml:"eps" group:"Optimizer" in:"[0,+Inf)" help:"Added to the update's denominator."`
	WeightDecay *float64 `toml:"weight-decay" group:"Optimizer" in:"[0,+Inf)" help:"Weight decay, on matrices only."`
	Clip        *float64 `toml:"clip" group:"Optimizer" in:"[0,+Inf)" help:"Largest global norm of the gradient; 0 for no clipping."`
	Saddle      *string  `toml:"saddle" group:"Optimizer" arg:"NAME" help:"How a game is played: simultaneous, alternating, extragradient (the default) or optimistic."`
	Average     *float64 `toml:"average" group:"Optimizer" in:"[0,1]" arg:"DECAY" help:"Keep a moving average of gan's generator, with this decay; 0 for the last iterate, 1 for the mean of all."`

	Method     *string  `toml:"method" group:"Optimizer" arg:"NAME" help:"How mlp is trained: backprop (the default), auxiliary, lagrangian, blockprop, collocation, moving-targets, deep-supervision, target-prop or frozen."`
	Penalty    *float64 `toml:"penalty" group:"Optimizer" in:"[0,+Inf)" arg:"RHO" help:"A method's weight on the gaps between activations and their layers' outputs."`
	Inner      *int     `toml:"inner" group:"Optimizer" in:"[1,1000000]" help:"A method's rounds on each batch; each carries the error one layer down."`
	Block      *int     `toml:"block" group:"Optimizer" in:"[0,128]" help:"Layers that a gradient may cross in blockprop or deep-supervision; the latter takes 0 for all."`
	HiddenCost *float64 `toml:"hidden-cost" group:"Optimizer" in:"[0,+Inf)" help:"Weight of an L1 cost on the hidden values of moving-targets."`

	Fair       *string  `toml:"fair" group:"Fairness" arg:"COLUMN" help:"Train logreg, mlp or gcn under demographic parity between the groups in this column; the demo's is called group."`
	FairGap    *float64 `toml:"fair-gap" group:"Fairness" in:"[-1,1]" arg:"SHARE" help:"The most by which two groups' shares of the second class may differ; 0.02 by default, and 1 only measures."`
	FairMethod *string  `toml:"fair-method" group:"Fairness" arg:"NAME" help:"primal-dual (the default), augmented-lagrangian, uzawa or penalty."`
	FairRate   *float64 `toml:"fair-rate" group:"Fairness" in:"[1e-6,1e9]" help:"How hard the gap is pursued: the multipliers' step, or the penalty."`

	Schedule *string `toml:"schedule" group:"Schedule" arg:"NAME" help:"constant, cosine (the default, except for tanh-net), linear, wsd, step or inverse-sqrt."`
	Warmup   *int    `toml:"warmup" group:"Schedule" in:"[0,1e15]" arg:"N|N%" help:"Steps of warmup, or a share of the run such as 5%."`
	// WarmupShare is the warmup as a share of the steps, from 0 to 1.
	WarmupShare *float64 `toml:"-" in:"[0,1]"`
	MinLR       *float64 `toml:"min-lr" group:"Schedule" in:"[0,+Inf)" help:"The rate that the schedule ends at; a tenth of the peak by default."`
	ScaleLR     *string  `toml:"scale-lr" group:"Schedule" arg:"RULE" help:"Scale --lr by --batch over --base-batch: none, linear or sqrt."`
	BaseBatch   *int     `toml:"base-batch" group:"Schedule" in:"[1,16777216]" help:"The batch that --lr was tuned for."`

	Batch      *int     `toml:"batch" group:"Budget" in:"[1,16777216]" help:"Sequences, images or rows in a step."`
	MicroBatch *int     `toml:"micro-batch" group:"Budget" in:"[1,16777216]" help:"Examples computed at once. It changes speed and memory, and the result only under batch norm."`
	Steps      *int     `toml:"steps" group:"Budget" in:"[0,1e15]" help:"Train for this many steps."`
	Tokens     *int     `toml:"tokens" group:"Budget" in:"[0,1e15]" help:"Train on this many tokens, such as 20M."`
	Epochs     *float64 `toml:"epochs" group:"Budget" in:"[0,1e9]" help:"Train for this many passes over the data."`
	StopAfter  *int     `toml:"stop-after" group:"Budget" in:"[0,1e15]" help:"Pause at this step, without changing the schedule."`

	LogEvery        *int    `toml:"log-every" group:"Measuring" in:"[0,1e15]" help:"Steps between rows of metrics.jsonl; 0 for the last row only."`
	EvalEvery       *int    `toml:"eval-every" group:"Measuring" in:"[0,1e15]" help:"Steps between validations; 0 for none, not even at the end."`
	EvalTokens      *int    `toml:"eval-tokens" group:"Measuring" in:"[1,1e15]" help:"Held-out tokens in every validation of a text model, the last one too."`
	SharpnessEvery  *int    `toml:"sharpness-every" group:"Measuring" in:"[0,1e15]" help:"Steps between sharpness probes; 0 for none. By default they cost a tenth of the run."`
	SharpnessMethod *string `toml:"sharpness-method" group:"Measuring" arg:"NAME" help:"lanczos (the default) or power."`
	SharpnessBatch  *int    `toml:"sharpness-batch" group:"Measuring" in:"[1,16777216]" help:"Training examples in the fixed batch that sharpness is measured on."`
	NoiseEvery      *int    `toml:"noise-every" group:"Measuring" in:"[0,1e15]" help:"Steps between measurements of the gradient noise scale; 0 for none. One costs about a quarter of a step."`
	SaveEvery       *int    `toml:"save-every" group:"Measuring" in:"[0,1e15]" help:"Steps between checkpoints; 0 for the end only. By default, every five minutes."`

	Seed    *int    `toml:"seed" group:"Running" in:"[0,+Inf)" help:"Seed of the initial weights, the batches, augmentation and dropout."`
	Device  *string `toml:"device" group:"Running" arg:"NAME" help:"auto, cpu or cuda[:N]."`
	Dtype   *string `toml:"dtype" group:"Running" arg:"NAME" help:"auto, bf16, f16, f32 or f64."`
	Threads *int    `toml:"threads" group:"Running" in:"[1,1024]" help:"CPU threads; all cores by default. Results do not depend on it."`
	Out     *string `toml:"out" group:"Running" arg:"DIR" help:"The run folder; a new one under runs/ by default. A stopped run in it is continued."`
}

// Override returns s with every setting that top gives. Settings of s that top
// makes pointless go: another budget, another model's sizes, or a beta that its
// optimizer lacks.
func (s Settings) Override(top Settings) Settings {
	if top.Model != nil && s.Model != nil && *top.Model != *s.Model {
		s.Layers, s.Width, s.Heads, s.Context, s.Vocab = nil, nil, nil, nil, nil
	}
	if top.Batch != nil && valueOr(s.MicroBatch, 0) == valueOr(s.Batch, -1) {
		s.MicroBatch = nil // The batch was not split, and a larger one is not split unasked.
	}
	if top.Steps != nil || top.Tokens != nil || top.Epochs != nil {
		s.Steps, s.Tokens, s.Epochs = nil, nil, nil
	}
	if top.Warmup != nil || top.WarmupShare != nil {
		s.Warmup, s.WarmupShare = nil, nil
	}
	for _, u := range top.unused() {
		s.field(u.flag).SetZero()
	}
	for _, f := range fields {
		if given := f.in(&top); !given.IsNil() {
			f.in(&s).Set(given)
		}
	}
	return s
}

// fill gives a setting its default, unless it has a value.
func fill[T any](setting **T, value T) {
	if *setting == nil {
		*setting = &value
	}
}

// valueOr is a setting's value, or the fallback if it has none.
func valueOr[T any](setting *T, fallback T) T {
	fill(&setting, fallback)
	return *setting
}
