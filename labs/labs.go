package labs

import (
	"context"
	"fmt"
	"io"
	"reflect"
	"strings"

	"thalweg/internal/usage"
	"thalweg/labs/adversarial"
	"thalweg/labs/amsgrad"
	"thalweg/labs/batchsize"
	"thalweg/labs/control"
	"thalweg/labs/duality"
	"thalweg/labs/edge"
	"thalweg/labs/fairness"
	"thalweg/labs/games"
	"thalweg/labs/gan"
	"thalweg/labs/lab"
	"thalweg/labs/lasso"
	"thalweg/labs/lifted"
	"thalweg/labs/newton"
	"thalweg/labs/optimizers"
	"thalweg/labs/rates"
	"thalweg/labs/reddi"
	"thalweg/labs/reflexes"
	"thalweg/labs/schedules"
	"thalweg/labs/sgd"
	"thalweg/labs/variance"
)

// Command is the options that all labs take, and each lab with its own. Its
// tags let kong read a command line into it.
type Command struct {
	lab.Options `embed:""`

	Reddi   reddi.Lab   `cmd:"" name:"reddi" help:"Adam converges to the worst point of a convex problem, where AMSGrad and AdaGrad find the best."`
	AMSGrad amsgrad.Lab `cmd:"" name:"amsgrad" help:"Does AMSGrad change test accuracy? Four adaptive optimizers, each tuned, on a9a and CIFAR-10."`
	Edge    edge.Lab    `cmd:"" name:"edge" help:"Gradient descent diverges, or settles where the sharpness meets its stability limit."`

	Optimizers optimizers.Lab `cmd:"" name:"optimizers" help:"Five optimizers train a transformer on one budget, each at its tuned rate; and L2 against decoupled decay."`
	Schedules  schedules.Lab  `cmd:"" name:"schedules" help:"What warmup, cosine decay and clipping do for a transformer, and the noise floor at each rate."`
	BatchSize  batchsize.Lab  `cmd:"" name:"batch-size" help:"Steps, tokens and seconds to a target loss at each batch; the critical batch beside the noise scale."`
	Reflexes   reflexes.Lab   `cmd:"" name:"reflexes" help:"For each trouble that train diagnose knows, a run that provokes it and one that cures it."`

	Rates    rates.Lab    `cmd:"" name:"rates" help:"Descent's iterations grow as the condition number, and Nesterov's as its root."`
	Lasso    lasso.Lab    `cmd:"" name:"lasso" help:"ISTA, FISTA and the subgradient method stay under their bounds at every iterate."`
	SGD      sgd.Lab      `cmd:"" name:"sgd" help:"SGD stops at a plateau in proportion to its step; decay, averaging and extrapolation go lower."`
	Variance variance.Lab `cmd:"" name:"variance" help:"SAGA and SVRG converge linearly, because the variance of their gradients vanishes."`
	Newton   newton.Lab   `cmd:"" name:"newton" help:"Newton's method doubles its digits, except at a degenerate minimum."`

	Games   games.Lab   `cmd:"" name:"games" help:"Descent-ascent spirals away from a saddle point; extrapolation and averaging find it."`
	GAN     gan.Lab     `cmd:"" name:"gan" help:"A GAN on eight Gaussians: the modes that each saddle-point method covers."`
	Duality duality.Lab `cmd:"" name:"duality" help:"Multipliers meet constraints that a penalty only nears, and close the duality gap of an SVM and a constrained MDP."`

	Fairness    fairness.Lab    `cmd:"" name:"fairness" help:"Penalty, Uzawa and primal-dual meet demographic parity on a table and a graph, and the multiplier is its price."`
	Adversarial adversarial.Lab `cmd:"" name:"adversarial" help:"Small changes to its input defeat a classifier, unless it is trained against projected gradient ascent."`

	Lifted  lifted.Lab  `cmd:"" name:"lifted" help:"Multipliers are backpropagation's gradients, and networks learn without it."`
	Control control.Lab `cmd:"" name:"control" help:"Shooting and collocation solve a control problem; multiple shooting finds a network's forward pass."`
}

// Entry describes a lab.
type Entry struct {
	Name  string `json:"name"`
	About string `json:"about"`
	lab   lab.Lab
}

// List is all the labs.
type List struct {
	Labs []Entry `json:"labs"`
}

// List returns the labs, in the order of their fields.
func (c *Command) List() (list List) {
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		if l, ok := value.Addr().Interface().(lab.Lab); ok {
			list.Labs = append(list.Labs, Entry{field.Tag.Get("name"), field.Tag.Get("help"), l})
		}
	}
	return list
}

func (l List) String() string {
	var text strings.Builder
	for _, entry := range l.Labs {
		fmt.Fprintf(&text, "%-12s %s\n", entry.Name, entry.About)
	}
	return text.String() + "\nRun one with: train lab NAME [--quick]"
}

// Perform runs the named lab, with progress on log. If a claim fails, the
// outcome is whole and the error matches [lab.ErrClaimFailed].
func (c *Command) Perform(ctx context.Context, name string, log io.Writer) (*lab.Outcome, error) {
	for _, entry := range c.List().Labs {
		if entry.Name == name {
			return lab.Run(ctx, entry.Name, entry.About, entry.lab, c.Options, log)
		}
	}
	return nil, usage.Errorf("there is no lab %q: train lab lists them", name)
}
