package data

import (
	"math"
	"path/filepath"
	"slices"

	"thalweg/data/internal/order"
	"thalweg/data/internal/source"
	"thalweg/internal/usage"
)

// uses decides what becomes of the files of each role, given the roles that the
// data path holds, and what becomes of the --val path.
func (o *opening) uses(kind Kind, roles []source.Role) (uses map[source.Role]Use, val Use, err error) {
	has := func(role source.Role) bool { return slices.Contains(roles, role) }
	uses = map[source.Role]Use{source.Train: ForTraining, source.Validation: HeldOut, source.Test: ForTest, source.Ignored: PassedOver}
	if val = ForValidation; o.Tuning && o.Val != "" && source.RoleOf(filepath.Base(o.Val)) == source.Test {
		val, uses[source.Test] = ForTest, HeldOut
	}
	switch {
	case o.evaluation && o.set != nil:
		uses[source.Train], uses[source.Test] = HeldOut, ForValidation
	case o.evaluation:
		uses[source.Train], uses[source.Validation], uses[source.Test] = ForValidation, ForValidation, ForValidation
	case !has(source.Train):
		err = usage.Errorf("every file in %s is held out by its name; add training data, or give one of its parts as --data", o.Data)
	case o.Val != "" && val == ForValidation:
		if !o.Tuning {
			uses[source.Test] = HeldOut
		}
	case has(source.Validation):
		uses[source.Validation] = ForValidation
	case has(source.Test) && !o.Tuning:
		uses[source.Test], o.out.TestValidates = ForValidation, true
	case kind == Images || o.Tuning:
		uses[source.Train] = ForBoth
	}
	return uses, val, err
}

// share marks which of n training examples validate.
func (o *opening) share(n int) ([]bool, error) {
	if n < 2 {
		return nil, usage.Errorf("%s has too few examples to hold any out; give more, or --val PATH", o.Data)
	}
	held := make([]bool, n)
	shuffle := order.Epochs{Items: int64(n), Seed: order.Mix(o.SplitSeed, 2)}
	count := min(n/10, 5000)
	if o.Holdout > 0 {
		count = int(math.Round(o.Holdout * float64(n)))
	}
	for i := range min(max(count, 1), n-1) {
		example, _ := shuffle.At(int64(i))
		held[example] = true
	}
	return held, nil
}

// split returns where the examples of a use go, or nil if they go nowhere.
func (d *Dataset) split(use Use) **Examples {
	return map[Use]**Examples{ForTraining: &d.Train, ForValidation: &d.Val, ForTest: &d.Test}[use]
}
