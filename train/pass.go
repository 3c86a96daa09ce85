package train

import (
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/models"
)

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
	var statistics *autograd.Value
	if n.Statistics != nil {
		statistics = n.Statistics.Value()
	}
	lowered, err := graph.LowerWithState(n.Layout, n.Weights.Value(), statistics)
	if err != nil {
		return nil, err
	}
	return &pass{Lowered: lowered, device: n.Device, size: size}, nil
}

// compile also makes the host's inputs, once the device has shown that they fit.
func (p *pass) compile(assignments ...autograd.Assignment) (err error) {
	if p.program, err = p.device.Compile(assignments...); err == nil {
		p.allocate()
	}
	return err
}

func (p *pass) allocate() {
	for _, input := range p.Inputs {
		p.inputs = append(p.inputs, p.hostSide(input))
	}
	if p.Keys != nil {
		p.keys = p.hostSide(p.Keys)
	}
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
	if err := p.send(); err != nil {
		return err
	}
	return p.program.Run()
}

func (p *pass) send() error {
	for i, input := range p.Inputs {
		if err := p.device.Write(input, 0, p.inputs[i]); err != nil {
			return err
		}
	}
	if p.Keys != nil {
		return p.device.Write(p.Keys, 0, p.keys)
	}
	return nil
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
