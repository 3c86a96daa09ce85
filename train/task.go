package train

import (
	"context"
	"io"

	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/models"
	"thalweg/optimizers"
	"thalweg/train/console"
	"thalweg/train/run"
)

// task is a model with its data: all that differs between kinds of runs.
type task interface {
	facts() facts
	// initialize sets the weights of step 0.
	initialize(*Network) error
	// fill is Batches.Fill.
	fill(step, first int, inputs []*tensor.Dense) error
	// sample fills the inputs with training examples, the same ones at every call.
	sample(inputs []*tensor.Dense) error
	// validate records metrics of held-out data: on about the given number of
	// examples, or on all of them at the last step.
	validate(ctx context.Context, n *Network, examples int, s *Step) error
	// handOver gives the weights that a run leaves to whoever owns the model.
	handOver(*Network) error
	// conclude may add to the summary.
	conclude(ctx context.Context, n *Network, summary *run.Summary) error
	io.Closer
}

// methodical is a task that is not trained by a plain [Learner].
type methodical interface {
	method(*Network, Batches, optimizers.Settings) (method, error)
}

// method is a Stepper whose runs can be saved. One that embeds a *Learner is
// probed with that learner's optimizer, and blamed by its gradient.
type method interface {
	Stepper
	// state lists the vectors that last from step to step beside the network's.
	// Each is on the network's device, starts at zero and has a name of its own.
	state() []*autograd.Variable
}

// facts are what a session needs to know of a task.
type facts struct {
	model models.Model
	// unit names the items that speed is counted in, such as tokens.
	unit            string
	itemsPerExample int
	// examples is the length of an epoch, and microBatch the most to compute at once.
	examples, microBatch int
	// whole says that splitting a batch would change the result, as under batch norm.
	whole bool
	// sameBatch says that every step has the same examples.
	sameBatch bool
	// validationGap is the fewest examples to train on between validations, by default.
	validationGap int
	// description says what the data is, and hash identifies it.
	description, hash string
	// files go into every checkpoint.
	files map[string][]byte
}

// opening is what a task is opened with. It fills in the settings that are its own.
type opening struct {
	ctx      context.Context
	settings *Settings
	preset   preset
	// from is the checkpoint that the run continues from, or nil. If resuming,
	// the settings are the stored ones, and --init and --tokenizer may be gone.
	from     *run.Checkpoint
	resuming bool
	brief    bool // see Options.Brief
	log      io.Writer
	console  *console.Console
}
