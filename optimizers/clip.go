package optimizers

import (
	"math"

	"gorgonia.org/tensor"

	"thalweg/autograd"
)

// clipFactor scales a gradient down to a norm of limit (Pascanu, Mikolov and
// Bengio 2013).
func clipFactor(limit, norm float64) float64 { return min(1, limit/(norm+clipEpsilon)) }

// clipEpsilon is PyTorch's.
const clipEpsilon = 1e-6

// normScales are descending powers of two, which multiply exactly.
func normScales(precision autograd.Precision) [3]float64 {
	if precision == autograd.F64 {
		return [3]float64{0x1p600, 1, 0x1p-600}
	}
	return [3]float64{0x1p84, 1, 0x1p-84}
}

// normProgram measures a vector whose squares may overflow or underflow. One
// pass sums the squares at three scales, and the largest scale whose sum stays
// finite has lost nothing that matters.
type normProgram struct {
	device   autograd.Device
	program  autograd.Program
	scales   [3]float64
	onDevice *autograd.Variable
	onHost   *tensor.Dense
}

func compileNorm(device autograd.Device, x *autograd.Value) (n *normProgram, err error) {
	n = &normProgram{device: device, scales: normScales(device.Precision())}
	n.onDevice = autograd.NewVariable("sums of squares", autograd.Float, len(n.scales))
	n.onHost = tensor.New(tensor.WithBacking(make([]float64, len(n.scales))))
	var sums []autograd.Assignment
	for i, scale := range n.scales {
		sums = append(sums, n.onDevice.Value().Slice(0, i, i+1).Assign(x.Scale(scale).Square().Sum(0)))
	}
	n.program, err = device.Compile(sums...)
	return n, err
}

func (n *normProgram) measure() (float64, error) {
	if err := n.program.Run(); err != nil {
		return 0, err
	}
	if err := n.device.Read(n.onDevice, 0, n.onHost); err != nil {
		return 0, err
	}
	for i, sum := range n.onHost.Float64s() {
		if !math.IsInf(sum, 1) {
			return math.Sqrt(sum) / n.scales[i], nil
		}
	}
	return math.Inf(1), nil
}
