package cpu

import (
	"cmp"
	"fmt"
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

// compiler turns a plan's steps into stages. It keeps its first error and goes on.
type compiler struct {
	*Device
	spaces
	*unit
	windows       map[*autograd.Variable]*region // the variables of a plan inside a task
	stages        []stage
	workspaceUsed int
}

// unit is what the compilers of one program share.
type unit struct {
	written   map[*autograd.Variable]bool
	places    map[*plan.Buffer]place // of constants, and of buffers that a step adds for itself
	table     *region                // holds the constants
	tableUsed int
	heads     map[string]*headPlan
	err       error
}

func (d *Device) newCompiler(s spaces) *compiler {
	return &compiler{Device: d, spaces: s, unit: &unit{
		written: map[*autograd.Variable]bool{},
		places:  map[*plan.Buffer]place{},
		table:   d.memory.shared(),
		heads:   map[string]*headPlan{},
	}}
}

func (c *compiler) compile(p *plan.Plan) []stage {
	c.arena.need(p.ArenaBytes)
	for _, step := range p.Steps {
		c.workspaceUsed = 0
		switch step := step.(type) {
		case *plan.Fused:
			c.fused(step)
		case *plan.Copy:
			c.copy(step)
		case *plan.Gather:
			c.gather(step)
		case *plan.ScatterAdd:
			c.scatterAdd(step)
		case *plan.Call:
			c.attention(step)
		}
	}
	return c.stages
}

func (c *compiler) fused(step *plan.Fused) {
	switch {
	case step.Product == nil:
		c.formula(step)
	case step.Product.Kind == plan.Convolution:
		c.convolution(step)
	case step.Product.Kind == plan.FilterGradient:
		c.filterGradient(step)
	default:
		c.matrices(step)
	}
}

// add appends a stage, and returns it for the caller to complete at once.
func (c *compiler) add(name string, tasks int, run func(w *worker, task int)) *stage {
	c.stages = append(c.stages, stage{job: job{tasks, run}, name: name})
	return &c.stages[len(c.stages)-1]
}

// temporary is memory that lasts until the end of the current step.
func (c *compiler) temporary(bytes int) place {
	at := place{c.workspace, c.workspaceUsed}
	c.workspaceUsed += roundUp(bytes, plan.Alignment)
	c.workspace.need(c.workspaceUsed)
	return at
}

// locate finds a view's first element.
func (c *compiler) locate(v plan.View) place {
	b := v.Buffer
	at := place{c.arena, b.Offset}
	switch known, ok := c.places[b]; {
	case ok:
		at = known
	case c.windows[b.Variable] != nil:
		at.region = c.windows[b.Variable]
	case b.Variable != nil:
		at.region = c.variable(b.Variable).region
	case b.Numbers != nil:
		at = place{c.table, c.tableUsed}
		c.places[b], c.tableUsed = at, c.tableUsed+roundUp(b.Size*b.Type.Bytes(), plan.Alignment)
		c.table.need(c.tableUsed)
	}
	return at.plus(v.Offset * b.Type.Bytes())
}

func (c *compiler) fillConstants() {
	for b, at := range c.places {
		switch to := at.address(c.pool.workers[0]); b.Type {
		case plan.I32:
			convertTo[int32](to, b.Numbers)
		case plan.F64:
			convertTo[float64](to, b.Numbers)
		case plan.F32:
			convertTo[float32](to, b.Numbers)
		case plan.BF16:
			for i, number := range b.Numbers {
				elements[uint16](to, b.Size)[i] = roundToBF16(float32(number))
			}
		}
	}
}

func convertTo[T autograd.Number](to unsafe.Pointer, numbers []float64) {
	for i, number := range numbers {
		elements[T](to, len(numbers))[i] = T(number)
	}
}

// generate finds or makes the kernel for a specification.
func generate[Spec any](c *compiler, spec Spec, make func(Spec) (kernel.Kernel, error)) kernel.Kernel {
	key := fmt.Sprint(spec)
	if c.kernels[key] == nil {
		k, err := make(spec)
		if err != nil {
			c.err = cmp.Or(c.err, err)
			return nil
		}
		c.kernels[key] = k
	}
	c.scratch.need(c.kernels[key].ScratchBytes())
	return c.kernels[key]
}

func (c *compiler) formulaKernel(spec kernel.Formula) kernel.Kernel {
	for _, w := range c.pool.workers {
		if n := len(spec.Inputs) + len(spec.Outputs); n > len(w.frame.Operands) {
			w.frame.Operands = make([]unsafe.Pointer, roundUp(n, 32)) // whole cache lines
		}
	}
	return generate(c, spec, c.generator.Formula)
}

// call runs a kernel on the worker's frame.
func (d *Device) call(w *worker, k kernel.Kernel, count int) {
	w.frame.Count, w.frame.Scratch = count, d.scratch.at[w.id]
	k.Run(&w.frame)
}
