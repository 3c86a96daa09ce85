package optimizers

import (
	"fmt"
	"slices"

	"thalweg/autograd"
)

// step is all that differs from one update to the next, apart from variables.
type step struct {
	number           int
	rate, clipFactor float64
}

// roleNames prefix the names of state variables, and so are stored in checkpoints.
var roleNames = [...]string{autograd.Hidden: "hidden", autograd.Outer: "outer", autograd.Gain: "gain", autograd.Bias: "bias"}

// builder collects what a rule asks for as it states its update.
type builder struct {
	layout          *autograd.Layout
	prefix          string
	rate            *autograd.Value
	states          []*autograd.Variable
	standIns        []*autograd.Value // for the scalars, until their number is known
	scalars         []func(step) float64
	targets, values []*autograd.Value
	denominators    []denominatorOf
}

// buildUpdate states a rule's update of every group.
func buildUpdate(settings Settings, layout *autograd.Layout, weights, gradient *autograd.Value) *builder {
	b := &builder{prefix: settings.Prefix, layout: layout}
	b.rate = b.scalar(func(s step) float64 { return s.rate })
	clipFactor := autograd.Const(1)
	if settings.Clip > 0 && settings.Gate != nil {
		clipFactor = settings.Gate.clipFactor(settings.Clip)
	} else if settings.Clip > 0 {
		clipFactor = b.scalar(func(s step) float64 { return s.clipFactor })
	}
	for role := range autograd.Role(len(roleNames)) {
		start, end := layout.Span(role, role)
		for _, place := range groups(settings.Rule, layout, role) {
			w, g := place.In(weights.Slice(0, start, end)), place.In(gradient.Slice(0, start, end))
			next := settings.Rule.Update(&Group{Role: role, build: b, place: place}, w, g.Mul(clipFactor))
			if settings.Within != nil {
				next = settings.Within.Project(next)
			}
			b.assign(w, next)
		}
	}
	return b
}

// groups divides the weights of a role as the rule wants them.
func groups(rule Rule, layout *autograd.Layout, role autograd.Role) (places []autograd.Slot) {
	start, end := layout.Span(role, role)
	if layerwise, ok := rule.(Layerwise); start < end && (!ok || !layerwise.Separates(role)) {
		return []autograd.Slot{{Parameter: autograd.Parameter{Shape: autograd.Shape{end - start}}}}
	}
	for _, slot := range layout.Slots() {
		if slot.Role == role {
			slot.Offset -= start
			places = append(places, slot)
		}
	}
	return places
}

// state finds or declares a state variable. Each role has its own, so that a
// rule stores nothing for the roles where it does not use a quantity.
func (b *builder) state(role autograd.Role, name string) *autograd.Variable {
	name = fmt.Sprintf("%s%s.%s", b.prefix, roleNames[role], name)
	if i := slices.IndexFunc(b.states, func(v *autograd.Variable) bool { return v.Name() == name }); i >= 0 {
		return b.states[i]
	}
	start, end := b.layout.Span(role, role)
	variable := autograd.NewVariable(name, autograd.Float, end-start)
	b.states = append(b.states, variable)
	return variable
}

func (b *builder) scalar(of func(step) float64) *autograd.Value {
	standIn := autograd.NewVariable("scalar", autograd.Float).Value()
	b.standIns, b.scalars = append(b.standIns, standIn), append(b.scalars, of)
	return standIn
}

func (b *builder) assign(target, value *autograd.Value) {
	b.targets, b.values = append(b.targets, target), append(b.values, value)
}

// assignments is the update, reading its scalars from one vector so that a step needs one transfer.
func (b *builder) assignments(scalars *autograd.Value, gate *Gate) (all []autograd.Assignment) {
	values := autograd.Rewrite(b.values, func(v *autograd.Value, in []*autograd.Value) *autograd.Value {
		if i := slices.Index(b.standIns, v); i >= 0 {
			return scalars.Slice(0, i, i+1).Reshape()
		}
		return v.With(in...)
	})
	for i, target := range b.targets {
		all = append(all, target.Assign(gate.pass(target, values[i])))
	}
	return all
}
