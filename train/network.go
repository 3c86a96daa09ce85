package train

import (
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
}

// NewNetwork lays out a model's weights, which start at zero.
func NewNetwork(device autograd.Device, model models.Model) (*Network, error) {
	layout, err := autograd.NewLayout(model.Parameters())
	if err != nil {
		return nil, err
	}
	return &Network{device, model, layout, layout.NewVariable("weights")}, nil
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

// Initialize draws the weights that belong to a seed.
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
	return group.Wait()
}

// Load reads every weight from a file that has it under the same name and shape.
func (n *Network) Load(file *run.TensorFile) error {
	var host buffer
	for _, slot := range n.Layout.Slots() {
		info, ok := file.Info(slot.Name)
		if !ok {
			return usage.Errorf("the stored weights lack %s", slot.Name)
		}
		if !slot.Shape.Equal(info.Shape) {
			return usage.Errorf("the stored %s has shape %v, and the model's has %v", slot.Name, info.Shape, slot.Shape)
		}
		if err := n.load(&host, file, info, n.Weights, slot.Offset); err != nil {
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

// pass is the model's graph at one batch size, with the host's side of its inputs.
type pass struct {
	*models.Lowered
	device  autograd.Device
	size    int
	inputs  []*tensor.Dense
	keys    *tensor.Dense // nil if nothing is random
	program autograd.Program
}

// newPass leaves it to the caller to compile a program from the pass.
func (n *Network) newPass(size int, training bool) (*pass, error) {
	graph, err := n.Model.Graph(size, training)
	if err != nil {
		return nil, err
	}
	lowered, err := graph.Lower(n.Layout, n.Weights.Value())
	if err != nil {
		return nil, err
	}
	return &pass{Lowered: lowered, device: n.Device, size: size}, nil
}

// compile also makes the host's inputs, once the device has shown that they fit.
func (p *pass) compile(assignments ...autograd.Assignment) (err error) {
	if p.program, err = p.device.Compile(assignments...); err != nil {
		return err
	}
	for _, input := range p.Inputs {
		p.inputs = append(p.inputs, p.hostSide(input))
	}
	if p.Keys != nil {
		p.keys = p.hostSide(p.Keys)
	}
	return nil
}

func (p *pass) hostSide(v *autograd.Variable) *tensor.Dense {
	shape := v.Value().Shape()
	if len(shape) == 0 {
		shape = autograd.Shape{1}
	}
	return tensor.New(tensor.Of(p.device.Precision().Dtype(v.Value().Kind())), tensor.WithShape(shape...))
}

// run sends the inputs and runs the program.
func (p *pass) run() error {
	for i, input := range p.Inputs {
		if err := p.device.Write(input, 0, p.inputs[i]); err != nil {
			return err
		}
	}
	if p.Keys != nil {
		if err := p.device.Write(p.Keys, 0, p.keys); err != nil {
			return err
		}
	}
	return p.program.Run()
}

// numbers is a short variable that the host writes or reads at every step.
type numbers struct {
	variable *autograd.Variable
	host     []float64
	tensor   *tensor.Dense
}

func newNumbers(name string, n int) numbers {
	host := make([]float64, n)
	return numbers{autograd.NewVariable(name, autograd.Float, n), host, tensor.New(tensor.WithBacking(host))}
}

// at is one of the numbers, as a scalar.
func (n numbers) at(i int) *autograd.Value { return n.variable.Value().Slice(0, i, i+1).Reshape() }

func (n numbers) write(d autograd.Device) error { return d.Write(n.variable, 0, n.tensor) }
func (n numbers) read(d autograd.Device) error  { return d.Read(n.variable, 0, n.tensor) }
