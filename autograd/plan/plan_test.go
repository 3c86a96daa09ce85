package plan_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"thalweg/autograd"
	"thalweg/autograd/internal/randomgraph"
	"thalweg/autograd/named"
	"thalweg/autograd/plan"
)

// That plans compute the right numbers is tested where they run, by package
// conformance. These tests are about their form.

// Properties see the same cases on every run, unless -rapid.seed says otherwise.
var _ = flag.Set("rapid.seed", "1")

func variable(shape ...int) *autograd.Value {
	return autograd.NewVariable("x", autograd.Float, shape...).Value()
}

type fataler interface{ Fatal(...any) }

func build(t fataler, precision autograd.Precision, assignments ...autograd.Assignment) *plan.Plan {
	p, err := plan.Build(plan.Options{Precision: precision}, assignments...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func results(values ...*autograd.Value) (assignments []autograd.Assignment) {
	for _, v := range values {
		assignments = append(assignments, variable(v.Shape()...).Assign(v))
	}
	return assignments
}

func kinds(p *plan.Plan) string {
	var words []string
	for _, step := range p.Steps {
		words = append(words, strings.Fields(step.String())[0])
	}
	return strings.Join(words, " ")
}

func TestFusion(t *testing.T) {
	x, w, row := variable(40, 24), variable(24, 24), variable(24)
	m, v, g, flat := variable(999), variable(999), variable(999), variable(999)
	newM, newV := m.Scale(0.9).Add(g), v.Scale(0.9).Add(g.Square())
	rows := autograd.NewVariable("rows", autograd.Int, 40).Value()
	images := variable(2, 8, 8, 5)
	normal, entropy := named.LayerNorm(x, row, row, 1e-5), named.CrossEntropy(x, rows)
	for _, c := range []struct {
		name        string
		assignments []autograd.Assignment
		steps       string
		arena       int
	}{
		{"an optimizer is one pass in place",
			[]autograd.Assignment{m.Assign(newM), v.Assign(newV), flat.Assign(flat.Sub(newM.Div(newV.Sqrt())))}, "formula", 0},
		{"a product carries its bias, activation and residual", results(named.GELU{}.Apply(x.MatMul(w).Add(row)).Add(x)), "product", 0},
		{"a product carries a sum over its rows", results(x.MatMul(w).Tanh().Sum(0)), "product", 0},
		{"a gradient accumulates within its product", []autograd.Assignment{w.Assign(w.Add(x.T().MatMul(x)))}, "product", 0},
		{"layer norm and its gradients are one pass", results(append(autograd.PullBack(normal, variable(40, 24), x), normal)...), "formula", 0},
		{"cross-entropy and its gradient are one pass", results(autograd.PullBack(entropy, autograd.Const(1), x)[0], entropy), "formula", 0},
		{"pooling reads its pixels where they lie", results(named.MaxPool(images, 2)), "formula", 0},
		{"a cache is updated in place", []autograd.Assignment{w.Assign(w.ScatterAdd(rows, x))}, "scatter-add", 0},
		{"an update that reads its own transpose waits for the end", []autograd.Assignment{w.Assign(w.MatMul(w.T()))}, "product copy", 24 * 24 * 4},
	} {
		t.Run(c.name, func(t *testing.T) {
			if p := build(t, autograd.F32, c.assignments...); kinds(p) != c.steps || p.ArenaBytes != c.arena {
				t.Errorf("want %q and an arena of %d bytes, got\n%v", c.steps, c.arena, p)
			}
		})
	}
}

func TestAChainNeedsTwoBuffers(t *testing.T) {
	x, w := variable(64, 64), variable(64, 64)
	for range 10 {
		x = x.MatMul(w).Tanh()
	}
	for precision, bytes := range map[autograd.Precision]int{autograd.BF16: 2, autograd.F32: 4, autograd.F64: 8} {
		if p := build(t, precision, results(x)...); p.ArenaBytes != 2*64*64*bytes {
			t.Errorf("%s: the arena has %d bytes, want %d", precision, p.ArenaBytes, 2*64*64*bytes)
		}
	}
}

func TestRefusals(t *testing.T) {
	x := variable(10)
	for want, assignments := range map[string][]autograd.Assignment{
		"overlap":          {x.Slice(0, 0, 6).Assign(autograd.Const(1)), x.Slice(0, 5, 10).Assign(autograd.Const(2))},
		"not from a":       {x.Neg().Assign(x)},
		"do not broadcast": {x.Assign(x.Add(variable(3)))},
	} {
		if _, err := plan.Build(plan.Options{Precision: autograd.F32}, assignments...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// In any plan, a step reads only bytes of the arena that were last written
// through the same buffer, and every view stays inside its buffer.
func TestBuffersDoNotCollide(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		generator := randomgraph.Generator{
			IntN: func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") }, Input: variable, Limit: 400,
			Indices: func(_, _ int, shape ...int) *autograd.Value {
				return autograd.NewVariable("i", autograd.Int, shape...).Value()
			},
		}
		outputs, inputs := generator.Graph(rapid.IntRange(1, 20).Draw(t, "operations"))
		precision := rapid.SampledFrom([]autograd.Precision{autograd.BF16, autograd.F32}).Draw(t, "precision")
		p := build(t, precision, results(append(autograd.Grad(outputs[0].SumAll(), inputs...), outputs...)...)...)
		writer := make([]*plan.Buffer, p.ArenaBytes)
		each := func(views []plan.View, visit func(byte int, b *plan.Buffer)) {
			for _, v := range views {
				places := autograd.Offsets(v.Shape, v.Strides, v.Offset)
				if slices.Min(places) < 0 || slices.Max(places) >= v.Buffer.Size {
					t.Fatalf("%v leaves its buffer in\n%v", v, p)
				}
				for i := 0; i < len(places) && v.Buffer.Variable == nil && v.Buffer.Numbers == nil; i++ {
					visit(v.Buffer.Offset+places[i]*v.Buffer.Type.Bytes(), v.Buffer)
				}
			}
		}
		for i, step := range p.Steps {
			each(step.Writes(), func(byte int, b *plan.Buffer) { writer[byte] = b })
			each(step.Reads(), func(byte int, b *plan.Buffer) {
				if writer[byte] != b {
					t.Fatalf("step %d reads byte %d, which its buffer did not write, in\n%v", i, byte, p)
				}
			})
		}
	})
}

func ExampleBuild() {
	x := autograd.NewVariable("x", autograd.Float, 32, 8).Value()
	w := autograd.NewVariable("w", autograd.Float, 8, 16).Value()
	gradient := autograd.Grad(x.MatMul(w).Tanh().Square().MeanAll(), w)[0]
	p, _ := plan.Build(plan.Options{Precision: autograd.BF16}, w.Assign(w.Sub(gradient.Scale(0.1))))
	fmt.Print(p)
	// Output:
	// 0: product 32x8x16 (0 in, 9 terms, 1 out)
	// 	< x+0 f32[32 8]/[8 1]
	// 	< w+0 f32[8 16]/[16 1]
	// 	> arena+0 bf16[32 16]/[16 1]
	// 1: product 8x32x16 (1 in, 5 terms, 1 out)
	// 	< w+0 f32[8 16]/[16 1]
	// 	< x+0 f32[8 32]/[1 8]
	// 	< arena+0 bf16[32 16]/[16 1]
	// 	> w+0 f32[8 16]/[16 1]
	// arena: 1024 bytes
}
