package cuda_test

import (
	"maps"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/named"
	"thalweg/internal/reference"
	"thalweg/models"
)

// tolerances are the reference's own for the wide precisions. The others allow
// seven roundings, as on the CPU: some fifty independent ones add up to that.
var tolerances = map[autograd.Precision]float64{autograd.F64: 1e-10, autograd.F32: 1e-5, autograd.BF16: 7.0 / 256, autograd.F16: 7.0 / 2048}

// network is a device that holds the weights of a reference network.
type network struct {
	autograd.Device
	t       *testing.T
	tensors map[string]*tensor.Dense
	layout  *autograd.Layout
	weights *autograd.Variable
	slots   []*autograd.Value
}

// eachNetwork runs a test in every mode, on the stored weights whose names have a prefix.
func eachNetwork(t *testing.T, file, prefix string, names []string, test func(n network)) {
	for _, m := range modes(t, true) {
		t.Run(m.name, func(t *testing.T) {
			t.Parallel()
			n := network{Device: open(t, m.Options), t: t, tensors: reference.Tensors(t, file)}
			var parameters []autograd.Parameter
			for _, name := range names {
				parameters = append(parameters, autograd.Parameter{Name: name, Shape: []int(n.tensors[prefix+name].Shape())})
			}
			n.layout = must(autograd.NewLayout(parameters))
			n.weights, n.slots = n.flat(prefix)
			test(n)
		})
	}
}

// flat puts the tensors with a prefix on the device, laid out like the weights.
func (n network) flat(prefix string) (v *autograd.Variable, slots []*autograd.Value) {
	v = n.layout.NewVariable(prefix + "weights")
	for _, slot := range n.layout.Slots() {
		check(n.t, n.Write(v, slot.Offset, n.tensors[prefix+slot.Name]))
		slots = append(slots, slot.In(v.Value()))
	}
	return v, slots
}

func (n network) stored(name string) []float64 {
	return reference.Values[float64](n.t, n.tensors[name])
}

func (n network) input(name string, kind autograd.Kind) *autograd.Value {
	v := autograd.NewVariable(name, kind, n.tensors[name].Shape()...)
	write(n.t, n, v, n.stored(name)...)
	return v.Value()
}

// compare holds each element to the tolerance. In 16 bits a sum near zero keeps
// the errors of its terms, so the scale is that of the largest element.
func (n network) compare(what string, got, want []float64) {
	tolerance := tolerances[n.Precision()]
	if !n.Precision().Narrows() {
		reference.AllClose(n.t, what, got, want, tolerance)
	} else if err := reference.Compare(got, want, tolerance*floats.Norm(want, math.Inf(1)), 0); err != nil {
		n.t.Errorf("%s: %v", what, err)
	}
}

// checkLoss compares the loss, some stored values and the gradient. It passes
// over the gradient named zero, of which only roundings remain.
func (n network) checkLoss(loss *autograd.Value, want float64, values map[string]*autograd.Value, zero string) {
	names, all := []string{"loss"}, []*autograd.Value{loss}
	const scale = 256 // keeps gradients within the range of f16
	for i, gradient := range autograd.PullBack(loss, autograd.Const(scale), n.slots...) {
		if name := n.layout.Slots()[i].Name; name != zero || !n.Precision().Narrows() {
			names, all = append(names, "grad."+name), append(all, gradient.Scale(1.0/scale))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		names, all = append(names, name), append(all, values[name])
	}
	got := evaluate(n.t, n, all...)
	n.compare("loss", got[0], []float64{want})
	for i, name := range names[1:] {
		n.compare(name, got[i+1], n.stored(name))
	}
}

// checkHessian compares a Hessian-vector product, in the precisions that a probe takes.
func (n network) checkHessian(loss *autograd.Value) {
	if n.Precision().Narrows() {
		return
	}
	_, directions := n.flat("v.")
	for i, got := range evaluate(n.t, n, autograd.Tangents(autograd.Grad(loss, n.slots...), n.slots, directions)...) {
		name := "hv." + n.layout.Slots()[i].Name
		n.compare(name, got, n.stored(name))
	}
}

type summary struct {
	Parameters []string
	Loss       float64
}

func TestReferenceTransformer(t *testing.T) {
	want, model := reference.JSON[summary](t, "gpt_tiny"), models.GPT{Layers: 2, Width: 32, Heads: 2, Context: 13, Vocab: 61}
	eachNetwork(t, "gpt_tiny", "", want.Parameters, func(n network) {
		lowered := must(must(model.Graph(n.tensors["tokens"].Shape()[0], true)).Lower(n.layout, n.weights.Value()))
		write(n.t, n, lowered.Inputs[0], n.stored("tokens")...)
		write(n.t, n, lowered.Inputs[1], n.stored("targets")...)
		n.slots = lowered.Weights
		n.checkLoss(lowered.Loss, want.Loss, map[string]*autograd.Value{"logits": lowered.Logits}, "")
		n.checkHessian(lowered.Loss)
	})
}

func TestReferenceConvolutionalNetwork(t *testing.T) {
	want := reference.JSON[summary](t, "cnn_tiny")
	eachNetwork(t, "cnn_tiny", "", want.Parameters, func(n network) {
		convolve := func(x *autograd.Value, slot, stride int) *autograd.Value {
			window := autograd.Window{Stride: stride, Top: 1, Bottom: 1, Left: 1, Right: 1}
			return x.Convolve(n.slots[slot].Transpose(2, 3, 1, 0), window).Add(n.slots[slot+1])
		}
		// Some activations are within one 16-bit rounding of 0 or of a neighbour, where the gradient
		// jumps. Such precisions must match the activation, and then take the reference's side of each kink.
		values := map[string]*autograd.Value{}
		rectify := func(name string, x *autograd.Value, pool int) *autograd.Value {
			if values[name] = x.Transpose(0, 3, 1, 2); !n.Precision().Narrows() {
				return named.MaxPool(x.ReLU(), pool)
			}
			stored := autograd.NewTable(autograd.Float, n.stored(name), values[name].Shape()...).Transpose(0, 2, 3, 1)
			passes := must(autograd.NewInterpreter().Eval(autograd.Grad(named.MaxPool(stored.ReLU(), pool).SumAll(), stored)[0]))
			return named.MaxPool(x.Mul(autograd.NewTable(autograd.Float, passes, x.Shape()...)), pool)
		}
		normal, _, _ := named.BatchNorm(convolve(n.input("images", autograd.Float).Transpose(0, 2, 3, 1), 0, 1), n.slots[2], n.slots[3], 1e-5)
		features := rectify("act.conv2", convolve(rectify("act.bn", normal, 2), 4, 2), 1).Mean(1, 2)
		logits := features.Reshape(features.Dim(0), features.Dim(-1)).MatMul(n.slots[6].T()).Add(n.slots[7])
		loss := named.CrossEntropy(logits, n.input("labels", autograd.Int)).MeanAll()
		values["logits"] = logits
		n.checkLoss(loss, want.Loss, values, "conv1.bias")
		n.checkHessian(loss)
	})
}

func TestReferenceTanhNetwork(t *testing.T) {
	want := reference.JSON[struct{ Init summary }](t, "tanh_lab").Init
	eachNetwork(t, "tanh_lab", "init.", []string{"w1", "w2"}, func(n network) {
		errors := n.input("x", autograd.Float).MatMul(n.slots[0]).Tanh().MatMul(n.slots[1]).Sub(n.input("y", autograd.Float))
		n.checkLoss(errors.Square().MeanAll().Scale(0.5), want.Loss, nil, "")
	})
}
