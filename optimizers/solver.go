package optimizers

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"unsafe"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// Solver is a [gorgonia.Solver] that applies a rule on a device. It copies the
// weights and gradients there and back at each step; the state stays there.
type Solver struct {
	device            autograd.Device
	optimizer         *Optimizer
	rate              func(step int) float64
	weights, gradient *autograd.Variable
	slots             []autograd.Slot // in the order of the nodes
	steps             int
}

// Learnable is a node of a Gorgonia graph and its role, which decides decay and orthogonalization.
type Learnable struct {
	Node *gorgonia.Node
	Role autograd.Role
}

// NewSolver prepares a solver whose Step takes the given nodes, in their order.
// Rate gives each step's learning rate; a schedule's Rate method fits.
func NewSolver(device autograd.Device, settings Settings, rate func(step int) float64, model ...Learnable) (*Solver, error) {
	var parameters []autograd.Parameter
	for i, l := range model {
		// Nodes need not have distinct names.
		parameters = append(parameters, autograd.Parameter{Name: strconv.Itoa(i), Shape: slices.Clone([]int(l.Node.Shape())), Role: l.Role})
	}
	layout, err := autograd.NewLayout(parameters)
	if err != nil {
		return nil, err
	}
	s := &Solver{device: device, rate: rate, weights: layout.NewVariable("weights"), gradient: layout.NewVariable("gradient")}
	for _, p := range parameters {
		at := slices.IndexFunc(layout.Slots(), func(slot autograd.Slot) bool { return slot.Name == p.Name })
		s.slots = append(s.slots, layout.Slots()[at])
	}
	if s.optimizer, err = New(device, layout, s.weights, s.gradient, settings); err != nil {
		return nil, err
	}
	return s, nil
}

// Step updates the nodes' values and, like Gorgonia's own solvers, zeroes their
// gradients. A gradient that is not finite is an error, and changes nothing.
func (s *Solver) Step(model []gorgonia.ValueGrad) error {
	if len(model) != len(s.slots) {
		return fmt.Errorf("solver: it was made for %d nodes, and Step got %d", len(s.slots), len(model))
	}
	weights, gradients := make([]*tensor.Dense, len(model)), make([]*tensor.Dense, len(model))
	for i, node := range model {
		grad, err := node.Grad()
		if err == nil {
			gradients[i], err = s.upload(s.gradient, s.slots[i], grad)
		}
		if err == nil {
			weights[i], err = s.upload(s.weights, s.slots[i], node.Value())
		}
		if err != nil {
			return fmt.Errorf("solver: node %d (%v): %w", i, node, err)
		}
	}
	if err := s.update(); err != nil {
		return err
	}
	for i, slot := range s.slots {
		if err := s.device.Read(s.weights, slot.Offset, weights[i]); err != nil {
			return err
		}
		gradients[i].Zero()
	}
	return nil
}

func (s *Solver) update() error {
	norm, err := s.optimizer.GradientNorm()
	if err != nil {
		return err
	}
	if math.IsNaN(norm) || math.IsInf(norm, 0) {
		return fmt.Errorf("solver: the gradient's norm is %v at step %d: try a lower learning rate", norm, s.steps)
	}
	if err := s.optimizer.Update(s.steps, s.rate(s.steps), norm); err != nil {
		return err
	}
	s.steps++
	return nil
}

// upload writes a value to its slot, and returns it as a tensor that shares its memory.
func (s *Solver) upload(flat *autograd.Variable, slot autograd.Slot, value gorgonia.Value) (*tensor.Dense, error) {
	var dense *tensor.Dense
	switch v := value.(type) {
	case *tensor.Dense:
		dense = v
	case *gorgonia.F32:
		dense = tensor.New(tensor.WithBacking(unsafe.Slice((*float32)(v), 1)))
	case *gorgonia.F64:
		dense = tensor.New(tensor.WithBacking(unsafe.Slice((*float64)(v), 1)))
	default:
		return nil, fmt.Errorf("it holds %T, not floating-point numbers", value)
	}
	if autograd.Shape(dense.Shape()).Size() != slot.Shape.Size() {
		return nil, fmt.Errorf("it has shape %v, not %v: pass the nodes in the order that NewSolver got", dense.Shape(), slot.Shape)
	}
	return dense, s.device.Write(flat, slot.Offset, dense)
}
