package train

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/internal/safetensors"
	"thalweg/internal/usage"
	"thalweg/models"
	"thalweg/train/run"
)

// Network is a model whose weights are on a device. The host never holds more
// than a few of its tensors at once.
type Network struct {
	Device  autograd.Device
	Model   models.Model
	Layout  *autograd.Layout
	Weights *autograd.Variable
	// Statistics holds the running averages of a [models.Stateful], and is nil for any other model.
	Statistics *autograd.Variable
}

// NewNetwork lays out a model's weights, which start at zero.
func NewNetwork(device autograd.Device, model models.Model) (*Network, error) {
	layout, err := autograd.NewLayout(model.Parameters())
	if err != nil {
		return nil, err
	}
	n := &Network{Device: device, Model: model, Layout: layout, Weights: layout.NewVariable("weights")}
	if stateful, ok := model.(models.Stateful); ok {
		n.Statistics = autograd.NewVariable("statistics", autograd.Float, models.StateSize(stateful))
	}
	return n, nil
}

// part is a named tensor within a flat vector.
type part struct {
	autograd.Slot
	flat *autograd.Variable
}

// parts lists all that model.safetensors holds: the weights, then the statistics.
func (n *Network) parts() (parts []part) {
	for _, slot := range n.slots() {
		parts = append(parts, part{slot, n.Weights})
	}
	offset := 0
	for _, s := range n.statistics() {
		described := autograd.Parameter{Name: s.Name, Shape: autograd.Shape{s.Size}}
		parts, offset = append(parts, part{autograd.Slot{Parameter: described, Offset: offset}, n.Statistics}), offset+s.Size
	}
	return parts
}

func (n *Network) statistics() []models.Statistic {
	if stateful, ok := n.Model.(models.Stateful); ok {
		return stateful.State()
	}
	return nil
}

func (n *Network) resetStatistics() error {
	var initial []float64
	for _, s := range n.statistics() {
		initial = append(initial, slices.Repeat([]float64{s.Initial}, s.Size)...)
	}
	if initial == nil {
		return nil
	}
	return n.Device.Write(n.Statistics, 0, tensor.New(tensor.WithBacking(initial)))
}

// slots lists the parameters in the model's order, from input to output.
func (n *Network) slots() (slots []autograd.Slot) {
	byName := map[string]autograd.Slot{}
	for _, slot := range n.Layout.Slots() {
		byName[slot.Name] = slot
	}
	for _, p := range n.Model.Parameters() {
		slots = append(slots, byName[p.Name])
	}
	return slots
}

func (n *Network) dtype() tensor.Dtype { return n.Device.Precision().Dtype(autograd.Float) }

// Initialize draws the weights that belong to a seed, and resets the statistics.
func (n *Network) Initialize(seed uint64) error {
	const workers = 2 // each holds a tensor, and more would gain milliseconds
	var group errgroup.Group
	var mu sync.Mutex
	waiting := slices.Clone(n.Layout.Slots())
	slices.SortStableFunc(waiting, func(a, b autograd.Slot) int { return b.Shape.Size() - a.Shape.Size() })
	for range workers {
		group.Go(func() error {
			var host buffer
			mu.Lock()
			defer mu.Unlock()
			for len(waiting) > 0 {
				slot := waiting[0]
				waiting = waiting[1:]
				mu.Unlock()
				values := host.tensor(n.dtype(), slot.Shape...)
				n.Model.Initialize(slot.Parameter, seed, values)
				mu.Lock()
				if err := n.Device.Write(n.Weights, slot.Offset, values); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), n.resetStatistics())
}

// Load reads every weight and statistic from a file that has it under the same name and shape.
func (n *Network) Load(file *run.TensorFile) error {
	var host buffer
	for _, slot := range n.parts() {
		info, ok := file.Info(slot.Name)
		if !ok {
			return usage.Errorf("the stored weights lack %s", slot.Name)
		}
		if !slot.Shape.Equal(info.Shape) {
			return usage.Errorf("the stored %s has shape %v, and the model's has %v", slot.Name, info.Shape, slot.Shape)
		}
		if err := n.load(&host, file, info, slot.flat, slot.Offset); err != nil {
			return err
		}
	}
	return nil
}

func (n *Network) load(host *buffer, file *run.TensorFile, info safetensors.Info, v *autograd.Variable, offset int) error {
	dtype := tensor.Float32
	if info.Dtype == safetensors.F64 {
		dtype = tensor.Float64
	}
	values := host.tensor(dtype, info.Shape...)
	if err := file.ReadInto(info.Name, values); err != nil {
		return err
	}
	return n.Device.Write(v, offset, values)
}

// Read returns a copy of one parameter's part of a flat vector, such as the weights.
func (n *Network) Read(flat *autograd.Variable, name string) (*tensor.Dense, error) {
	for _, slot := range n.Layout.Slots() {
		if slot.Name == name {
			return n.stored(new(buffer), name, flat, slot.Offset, slot.Shape...).Data()
		}
	}
	return nil, fmt.Errorf("the model has no parameter %q", name)
}

// stored describes part of a variable, which is fetched into host when it is wanted.
func (n *Network) stored(host *buffer, name string, v *autograd.Variable, offset int, shape ...int) run.Tensor {
	return run.Tensor{Name: name, Dtype: n.dtype(), Shape: shape, Data: func() (*tensor.Dense, error) {
		values := host.tensor(n.dtype(), shape...)
		return values, n.Device.Read(v, offset, values)
	}}
}

// buffer is host memory that one tensor after another passes through.
type buffer struct {
	narrow []float32
	wide   []float64
}

// tensor is valid until the next call. A scalar comes as a vector of one element.
func (b *buffer) tensor(dtype tensor.Dtype, shape ...int) *tensor.Dense {
	size := autograd.Shape(shape).Size()
	if len(shape) == 0 {
		shape = []int{1}
	}
	if dtype == tensor.Float64 {
		b.wide = slices.Grow(b.wide[:0], size)[:size]
		return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(b.wide))
	}
	b.narrow = slices.Grow(b.narrow[:0], size)[:size]
	return tensor.New(tensor.WithShape(shape...), tensor.WithBacking(b.narrow))
}
