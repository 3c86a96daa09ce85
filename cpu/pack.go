package cpu

import (
	"fmt"
	"math"
	"unsafe"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

// factor is an operand of a product as its tiles read it: matrices [depth,
// across], where across is the rows of the left operand or the columns of the
// right one, cut into panels. Strides are in bytes.
type factor struct {
	place
	matrices               []int // where each of the batch starts
	width                  int   // of a panel
	panel, across, perStep int   // strides: between panels, within one, and along the sum
}

// at is the address of index i across, at the first step of the sum.
func (f *factor) at(w *worker, matrix, i int) unsafe.Pointer {
	return unsafe.Add(f.address(w), f.matrices[matrix]+i/f.width*f.panel+i%f.width*f.across)
}

// source is a batch of matrices [depth, across] with any strides, in elements.
type source struct {
	plan.View
	depth, across             int
	depthStride, acrossStride int
}

func newSource(v plan.View, depthAxis, acrossAxis int) source {
	return source{v, v.Shape[depthAxis], v.Shape[acrossAxis], v.Strides[depthAxis], v.Strides[acrossAxis]}
}

// matrices lists the offset in bytes of each matrix.
func (s source) matrices() []int {
	batch := len(s.Shape) - 2
	offsets := autograd.Offsets(s.Shape[:batch], s.Strides[:batch], 0)
	for i := range offsets {
		offsets[i] *= s.Buffer.Type.Bytes()
	}
	return offsets
}

// inPlace reads a factor where it is.
func (c *compiler) inPlace(s source, width int) factor {
	size := s.Buffer.Type.Bytes()
	return factor{
		c.locate(s.View), s.matrices(), width,
		width * s.acrossStride * size, s.acrossStride * size, kernel.PerStep(s.Buffer.Type) * s.depthStride * size,
	}
}

// packedVariable is a packed copy of part of a variable, which serves every
// program until the variable is written. Weights are thus packed once a step,
// however many micro-batches or sampled tokens read them.
type packedVariable struct {
	*region
	of      *variable
	version int
}

// refresh reports whether the copy is stale, and counts on the caller to pack it if so.
func (p *packedVariable) refresh() bool {
	stale := p.version != p.of.version
	p.version = p.of.version
	return stale
}

func (c *compiler) packCache(s source, width int) *packedVariable {
	v := s.Buffer.Variable
	if v == nil || c.written[v] || c.windows != nil {
		return nil
	}
	key := fmt.Sprintf("%p %v %d %d %d", v, s.View, s.depth, s.depthStride, width)
	if c.packed[key] == nil {
		c.packed[key] = &packedVariable{c.memory.shared(), c.variable(v), -1}
	}
	return c.packed[key]
}

// pack adds the stage that copies a factor into panels.
func (c *compiler) pack(s source, width int) factor {
	to := c.factorType()
	unit, from := c.float.Bytes(), c.inPlace(s, width)
	panels, steps := ceilDiv(s.across, width), ceilDiv(s.depth, kernel.PerStep(to))
	f := factor{width: width, panel: steps * width * unit, across: unit, perStep: width * unit}
	for i := range from.matrices {
		f.matrices = append(f.matrices, i*panels*f.panel)
	}
	bytes, cache := len(f.matrices)*panels*f.panel, c.packCache(s, width)
	if cache != nil {
		f.region = cache.region
		cache.need(bytes)
	} else {
		f.place = c.temporary(bytes)
	}

	p := &packer{device: c.Device, source: s, from: from, to: f, panelsPerTask: 1, depthPerTask: s.depth}
	p.spec = kernel.Pack{
		From: s.Buffer.Type, To: to, Width: width, PanelBytes: f.panel, DepthStride: s.depthStride, ColStride: s.acrossStride,
	}
	// Either way a task reads whole rows of the source.
	name := "pack"
	if s.acrossStride == 1 {
		p.panelsPerTask, p.depthPerTask = panels, roundUp(ceilDiv(taskElements, s.across), 8)
	} else {
		p.panelsPerTask, name = ceilDiv(taskElements, width*s.depth), "pack transposed"
	}
	c.packKernels(p)
	p.depthTasks, p.panelTasks = ceilDiv(s.depth, p.depthPerTask), ceilDiv(panels, p.panelsPerTask)
	name = fmt.Sprintf("%s %v %dx%d", name, s.Buffer.Type, s.depth, s.across)
	c.add(name, len(f.matrices)*p.depthTasks*p.panelTasks, p.run).cache = cache
	return f
}

type packer struct {
	source
	device                      *Device
	from, to                    factor
	spec                        kernel.Pack
	depthPerTask, panelsPerTask int
	depthTasks, panelTasks      int
	multiple                    int                 // of depth that kernels take; 0 without kernels
	kernels                     [2][2]kernel.Kernel // by whether the depth, and the panel, is cut short
}

func index(short bool) int {
	if short {
		return 1
	}
	return 0
}

// cuts gives the sizes of the pieces of a length: the whole ones, and the short one. Either may be 0.
func cuts(length, piece int) [2]int { return [2]int{min(length/piece, 1) * piece, length % piece} }

func (c *compiler) packKernels(p *packer) {
	if p.multiple = c.generator.PackMultiple(p.spec); p.multiple == 0 {
		return
	}
	for i, depth := range cuts(p.depth, p.depthPerTask) {
		for j, cols := range cuts(p.across, p.spec.Width) {
			spec := p.spec
			if spec.Depth, spec.Cols = depth-depth%p.multiple, cols; spec.Depth > 0 && cols > 0 {
				p.kernels[i][j] = generate(c, spec, c.generator.Pack)
			}
		}
	}
}

func (p *packer) run(w *worker, task int) {
	matrix, width := task/(p.depthTasks*p.panelTasks), p.spec.Width
	top, left := task%p.depthTasks*p.depthPerTask, task/p.depthTasks%p.panelTasks*p.panelsPerTask*width
	depth, cols := min(p.depthPerTask, p.depth-top), min(p.panelsPerTask*width, p.across-left)
	done := 0
	if p.multiple > 0 && depth >= p.multiple {
		done = depth - depth%p.multiple
		call := func(k kernel.Kernel, col, panels int) {
			w.frame.A, w.frame.B = p.element(w, matrix, top, col), p.packed(w, matrix, top, col)
			p.device.call(w, k, panels)
		}
		kernels := &p.kernels[index(depth < p.depthPerTask)]
		if cols >= width {
			call(kernels[0], left, cols/width)
		}
		if cols%width > 0 {
			call(kernels[1], left+cols-cols%width, 1)
		}
	}
	for k := top + done; k < top+depth; k++ {
		for col := left; col < left+cols; col += width {
			p.packRow(p.packed(w, matrix, k, col), p.element(w, matrix, k, col), min(width, left+cols-col), k)
		}
	}
}

func (p *packer) element(w *worker, matrix, k, col int) unsafe.Pointer {
	return unsafe.Add(p.from.at(w, matrix, col), k*p.depthStride*p.spec.From.Bytes())
}

func (p *packer) packed(w *worker, matrix, k, col int) unsafe.Pointer {
	return unsafe.Add(p.to.at(w, matrix, col), k/kernel.PerStep(p.spec.To)*p.to.perStep)
}

// packRow does in Go what no kernel covers: row k of one panel.
func (p *packer) packRow(to, from unsafe.Pointer, cols, k int) {
	if p.spec.To != plan.BF16 {
		copyStrided(to, from, cols, p.to.across, p.from.across, p.to.across)
		return
	}
	pairs := elements[uint32](to, cols)
	for i := range pairs {
		at := unsafe.Add(from, i*p.from.across)
		half := *(*uint16)(at)
		if p.spec.From == plan.F32 {
			half = roundToBF16(*(*float32)(at))
		}
		if k%2 == 0 {
			pairs[i] = uint32(half) // with 0 as its partner, should there be none
		} else {
			pairs[i] |= uint32(half) << 16
		}
	}
}

// roundToBF16 rounds to the nearest, and ties to even.
func roundToBF16(x float32) uint16 {
	bits := math.Float32bits(x)
	if math.IsNaN(float64(x)) {
		return uint16(bits>>16) | 1<<6
	}
	return uint16((bits + 0x7fff + bits>>16&1) >> 16)
}
