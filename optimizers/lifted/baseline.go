package lifted

import (
	"thalweg/autograd"
	"thalweg/optimizers"
)

// baseline is backpropagation through all layers, or for Frozen into the last alone.
func (t *Trainer) baseline() formulas {
	block := 0
	if t.settings.Method == Frozen {
		block = t.Model.Layers
	}
	_, logits := t.forward(t.x, block)
	return formulas{logits: logits, assignments: t.gradient(t.meanLoss(logits))}
}

// sparingHidden keeps weight decay off the frozen layers.
type sparingHidden struct{ optimizers.Rule }

// Update implements [optimizers.Rule].
func (r sparingHidden) Update(group *optimizers.Group, w, g *autograd.Value) *autograd.Value {
	if group.Role == autograd.Hidden {
		return w
	}
	return r.Rule.Update(group, w, g)
}

// Separates implements [optimizers.Layerwise].
func (r sparingHidden) Separates(role autograd.Role) bool {
	layerwise, ok := r.Rule.(optimizers.Layerwise)
	return ok && layerwise.Separates(role)
}
