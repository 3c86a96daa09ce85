package schedule

import (
	"slices"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cuda/internal/cublaslt"
	"thalweg/cuda/internal/driver"
)

// Product is a call of cuBLASLt: D = A B + C + Bias.
type Product struct {
	Problem cublaslt.Problem
	A, B, D plan.View
	C, Bias *plan.View // nil if there is none
}

// sum is an epilogue that only adds to the product: to = product + bias + addend.
type sum struct {
	to           plan.View  // [rows, cols]
	bias, addend *plan.View // [cols] and [rows, cols], or nil
}

// product runs the step's epilogue within the product if it can, and else as a formula of its own.
func (b *builder) product(step *plan.Fused) {
	multiply := b.matrices
	if step.Product.Kind != plan.Matrices {
		multiply = b.convolution
	}
	if epilogue, ok := asSum(step); ok && multiply(step, epilogue) {
		return
	}
	result := plan.NewTemporary(b.real, step.Rows.Size(), step.Cols)
	multiply(step, sum{to: result})
	rest := *step
	rest.Product, rest.Inputs, rest.Terms = nil, append(slices.Clone(step.Inputs), result), slices.Clone(step.Terms)
	at := slices.IndexFunc(rest.Terms, func(t plan.Term) bool { return t.Kind == plan.Result })
	rest.Terms[at] = plan.Term{Kind: plan.Input, Input: len(step.Inputs)}
	b.formula(rest.String(), &rest)
}

func asSum(step *plan.Fused) (s sum, ok bool) {
	if len(step.Outputs) != 1 || step.Outputs[0].Folded {
		return s, false
	}
	products := 0
	var visit func(i int) bool
	visit = func(i int) bool {
		switch term := step.Terms[i]; term.Kind {
		case plan.Result:
			products++
			return true
		case plan.Apply:
			return term.Func == autograd.Add && visit(term.Args[0]) && visit(term.Args[1])
		case plan.Input:
			view, role := step.Inputs[term.Input], &s.addend
			if !variesAlongRow(view) {
				return false
			}
			if view.Strides[0] == 0 && s.bias == nil {
				view, role = axes(view, 1, 2), &s.bias
			}
			free := *role == nil
			*role = &view
			return free
		}
		return false
	}
	s.to = step.Outputs[0].View
	ok = visit(step.Outputs[0].Term) && products == 1
	return s, ok
}

var libraryTypes = map[plan.Type]cublaslt.Type{
	plan.F32: cublaslt.Float32, plan.F64: cublaslt.Float64, plan.BF16: cublaslt.BFloat16, plan.F16: cublaslt.Float16,
}

func alignment(v plan.View) int {
	return cublaslt.Alignment(driver.Pointer(plan.Alignment + v.Start()%plan.Alignment))
}

// matrices adds a product by cuBLASLt, and reports whether it could. It always can for a bare result.
func (b *builder) matrices(step *plan.Fused, s sum) bool {
	batch, m, k, n := step.Product.Sizes()
	out := s.to.Buffer.Type
	stride := max(n, s.to.Strides[0])
	call := &Product{D: s.to, C: s.addend, Bias: s.bias, Problem: cublaslt.Problem{
		M: m, N: n, K: k, Batch: batch, Input: libraryTypes[b.narrow], Output: libraryTypes[out], Bias: s.bias != nil,
		D: cublaslt.Matrix{Stride: stride, BatchStride: m * stride, Alignment: alignment(s.to)},
	}}
	if s.addend != nil {
		if s.addend.Buffer.Type != out || !slices.Equal(s.addend.Strides, s.to.Strides) {
			return false
		}
		call.Problem.D.Alignment = min(alignment(s.to), alignment(*s.addend))
	}
	if s.bias != nil {
		// The library wants a bias in the result's type. Only a weight may be rounded for that.
		rounds := s.bias.Buffer.Type.Bytes() > out.Bytes()
		if batch > 1 || rounds && s.bias.Buffer.Variable == nil || s.bias.Meets(s.to) {
			return false
		}
		if s.bias.Buffer.Type != out || alignment(*s.bias) < vectorBytes {
			call.Bias = new(b.repack(*s.bias, out))
		}
	}
	call.A, call.Problem.A = b.operand(step.Product.A)
	call.B, call.Problem.B = b.operand(step.Product.B)
	if b.Refuses != nil && b.Refuses(call.Problem) {
		if s.bias != nil || s.addend != nil || out != b.real {
			return false // It may well take the bare product.
		}
		rank := len(call.A.Shape)
		return b.tiles(step, tiled{
			sum: s, a: call.A, b: call.B,
			aAxes: [3]plan.View{axes(call.A, 0, rank-2), axes(call.A, rank-2, rank-1), axes(call.A, rank-1, rank)},
			bAxes: [3]plan.View{axes(call.B, 0, rank-2), axes(call.B, rank-2, rank-1), axes(call.B, rank-1, rank)},
		})
	}
	p := &part{name: step.String(), product: call, flops: plan.FLOPs(step), reads: []plan.View{call.A, call.B}, writes: []plan.View{call.D}}
	for _, extra := range []*plan.View{call.C, call.Bias} {
		if extra != nil {
			p.reads = append(p.reads, *extra)
		}
	}
	b.add(p)
	return true
}

// operand returns matrices in a type and layout that cuBLASLt reads, which may take a copy.
func (b *builder) operand(v plan.View) (plan.View, cublaslt.Matrix) {
	if layout, ok := asMatrices(v); ok && v.Buffer.Type == b.narrow {
		return v, layout
	}
	// The copy keeps the order of the last two axes, so a matrix and its transpose share it.
	batchAxes, whole := len(v.Shape)-2, v.Shape
	flipped := v.Strides[batchAxes] < v.Strides[batchAxes+1] && v.Shape[batchAxes] > 1
	if flipped {
		v = transposed(v)
	}
	if !slices.ContainsFunc(v.Strides[:batchAxes], func(stride int) bool { return stride != 0 }) {
		v = axes(v, batchAxes, batchAxes+2) // one matrix serves the whole batch
	}
	if v = b.repack(v, b.narrow); flipped {
		v = transposed(v)
	}
	v.Shape, v.Strides = whole, append(make([]int, len(whole)-len(v.Strides)), v.Strides...)
	layout, _ := asMatrices(v)
	return v, layout
}

func transposed(v plan.View) plan.View {
	v.Shape, v.Strides = slices.Clone(v.Shape), slices.Clone(v.Strides)
	slices.Reverse(v.Shape[len(v.Shape)-2:])
	slices.Reverse(v.Strides[len(v.Strides)-2:])
	return v
}

// asMatrices describes a view as evenly spaced matrices whose rows, or columns, are runs.
func asMatrices(v plan.View) (layout cublaslt.Matrix, ok bool) {
	rank := len(v.Shape)
	batch := axes(v, 0, rank-2).Merged()
	if len(batch.Strides) > 1 {
		return layout, false
	}
	if layout.Alignment = alignment(v); len(batch.Strides) == 1 {
		layout.BatchStride = batch.Strides[0]
	}
	for _, stored := range []plan.View{v, transposed(v)} {
		rows, cols := stored.Shape[rank-2], stored.Cols()
		if (cols == 1 || stored.Strides[rank-1] == 1) && (rows == 1 || stored.Strides[rank-2] >= cols) {
			layout.Stride = max(cols, stored.Strides[rank-2])
			return layout, true
		}
		layout.Transposed = true
	}
	return layout, false
}
