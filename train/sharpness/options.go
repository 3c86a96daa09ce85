package sharpness

import "thalweg/internal/usage"

// Method is a way to find extreme eigenvalues.
type Method string

const (
	// Lanczos makes the best of every product so far, and finds all eigenvalues at once.
	Lanczos Method = "lanczos"
	// Power is shifted power iteration, one eigenvalue after another. It needs more products.
	Power Method = "power"
)

// Options say what a measurement looks for, and how hard.
type Options struct {
	Method Method
	// Top is how many of the largest eigenvalues to find, and Bottom asks for the smallest too.
	Top    int
	Bottom bool
	// Products and PreconditionedProducts are the budgets of the two searches.
	Products, PreconditionedProducts int
	// Tolerance ends a search early: when no residual exceeds this share of its
	// eigenvalue's magnitude, or of the largest eigenvalue's if that is more.
	Tolerance float64
	// Progress, unless nil, hears of each product, and of the most that there can be.
	Progress func(done, most int)
}

// Validate refuses options that no search can meet.
func (o Options) Validate() error {
	switch {
	case o.Method != Lanczos && o.Method != Power:
		return usage.Errorf("the sharpness method is %q: give %q or %q", o.Method, Lanczos, Power)
	case o.Top < 1 || o.Top > MaxTop:
		return usage.Errorf("cannot find the top %d eigenvalues: ask for 1 to %d", o.Top, MaxTop)
	case o.Products < o.wanted():
		return usage.Errorf("%d products cannot find %d eigenvalues: allow at least one for each", o.Products, o.wanted())
	case o.PreconditionedProducts < 0:
		return usage.Errorf("the preconditioned search has %d products: give 0 or more", o.PreconditionedProducts)
	case !(o.Tolerance >= 0 && o.Tolerance < 1):
		return usage.Errorf("the tolerance is %v: give a number that is at least 0 and less than 1", o.Tolerance)
	}
	return nil
}

// MaxTop is the most eigenvalues that one search finds.
const MaxTop = 10

func (o Options) wanted() int {
	if o.Bottom {
		return o.Top + 1
	}
	return o.Top
}
