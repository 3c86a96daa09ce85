package train

import (
	"context"
	"io"

	"gorgonia.org/tensor"

	"thalweg/models"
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
	// validate records metrics of held-out data: on about the given number of
	// examples, or on all of them at the last step.
	validate(ctx context.Context, n *Network, examples int, s *Step) error
	// handOver gives the weights that a run leaves to whoever owns the model.
	handOver(*Network) error
	// conclude may add to the summary.
	conclude(ctx context.Context, n *Network, summary *run.Summary) error
	io.Closer
}

// facts are what a session needs to know of a task.
type facts struct {
	model models.Model
	// unit names the items that speed is counted in, such as tokens.
	unit            string
	itemsPerExample int
	// examples is the length of an epoch, and microBatch the most to compute at once.
	examples, microBatch int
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
	log      io.Writer
	console  *console.Console
}
