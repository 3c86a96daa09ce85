package autograd

import (
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
)

// lowerBuiltIn translates one of Gorgonia's own ops, up to axes of extent 1.
func (l *lowering) lowerBuiltIn(node *gorgonia.Node, in []*Value) *Value {
	op, name := builtInOf(node.Op())
	shape := Shape(node.Shape())
	switch name {
	case "constantScalar", "constantTensor":
		return lowerConstant(node)
	case "Iop", "reshapeOp":
		return in[0]
	case "dtConvOp":
		if kindOf(node.Dtype()) == Int {
			return Invalid("a conversion to %v is not supported", node.Dtype())
		}
		return in[0].Scale(1) // a formula makes a Float of an Int
	case "elemUnaryOp":
		return lowerUnary(node.Op().String(), in[0])
	case "elemBinOp":
		symbol, _, _ := strings.Cut(node.Op().String(), " ")
		if kindOf(node.Dtype()) == Int {
			return Invalid("%s on integers is not supported", symbol)
		}
		return lowerBinary(symbol, aligned(in[0], shape), aligned(in[1], shape))
	case "maxBetween":
		return aligned(in[0], shape).Max(aligned(in[1], shape))
	case "minBetween":
		return aligned(in[0], shape).Min(aligned(in[1], shape))
	case "linAlgBinOp":
		return lowerProduct(op, in[0], in[1])
	case "sumOp":
		return in[0].Sum(op.integers("along")...)
	case "maxOp":
		return in[0].MaxOver(op.integers("along")...)
	case "softmaxOp":
		return lowerSoftmax(op, in[0])
	case "sizeOp":
		return Const(float64(in[0].Dim(op.integer("axis"))))
	case "repeatOp":
		return lowerRepeat(in[0], op.integer("along"), shape)
	case "transposeOp":
		return in[0].Transpose(op.integers("pattern")...)
	case "sliceOp":
		return lowerSlice(op, in[0])
	case "concatOp":
		return Join(op.integer("axis"), in...)
	case "byIndicesOp":
		return lowerByIndices(in[0], in[1], op.integer("axis"))
	case "dropoutOp":
		return l.lowerDropout(op, in[0])
	case "im2colOp":
		return lowerIm2Col(op, in[0], shape)
	case "maxPoolOp":
		return lowerMaxPool(op, in[0], shape)
	case "globalAveragePoolOp":
		return in[0].Mean(2, 3)
	}
	return Invalid("the op %s is not supported; define it in primitives with autograd.Apply", name)
}

// aligned prepares an operand of an element-wise op. Gorgonia pairs a vector with
// a row or a column element by element, where NumPy would broadcast.
func aligned(x *Value, shape Shape) *Value {
	if x.Size() == 1 {
		return x.Reshape()
	}
	return x.Reshape(shape...)
}

// Gorgonia's numbers for its products.
const (
	matrixVectorProduct = 1
	dotProduct          = 2
	outerProduct        = 3
)

func lowerProduct(op builtIn, x, y *Value) *Value {
	if op.flag("transA") {
		x = x.T()
	}
	if op.flag("transB") {
		y = y.T()
	}
	switch op.enum("āBinaryOperator") {
	case matrixVectorProduct:
		return x.MatMul(y.Reshape(y.Size(), 1))
	case dotProduct:
		return x.Reshape(1, x.Size()).MatMul(y.Reshape(y.Size(), 1))
	case outerProduct:
		return x.Reshape(x.Size(), 1).Mul(y.Reshape(1, y.Size()))
	}
	return x.MatMul(y) // two matrices, or two batches of them
}

func lowerSoftmax(op builtIn, x *Value) *Value {
	axis := op.integer("axis")
	if axis == -1 && len(x.shape) == 2 && x.shape[1] == 1 {
		axis = 0 // to Gorgonia, a column is a vector
	}
	if !op.flag("isLog") {
		return x.Softmax(axis)
	}
	shifted := x.Sub(x.MaxOver(axis).Detach())
	return shifted.Sub(shifted.Exp().Sum(axis).Log())
}

// lowerRepeat repeats each entry along an axis until x has the given shape.
func lowerRepeat(x *Value, axis int, shape Shape) *Value {
	if len(x.shape) == len(shape) && x.Dim(axis) == 1 {
		return x.BroadcastTo(shape...)
	}
	outer, inner := shape[:axis].Size()*x.Dim(axis), shape[axis+1:].Size()
	return x.Reshape(outer, 1, inner).BroadcastTo(outer, shape[axis]/x.Dim(axis), inner)
}

func lowerSlice(op builtIn, x *Value) *Value {
	axis := op.integer("along")
	start, end, step := op.slice(x.Dim(axis))
	step = min(step, end-start)
	if x = x.Slice(axis, start, end); x.err != nil || step == 1 {
		return x
	}
	if (end-start)%step != 0 {
		return Invalid("the shape that Gorgonia gives this slice leaves out its last element; make %d:%d a whole number of steps of %d", start, end, step)
	}
	groups := slices.Concat(x.shape[:axis], Shape{(end - start) / step, step}, x.shape[axis+1:])
	return x.Reshape(groups...).Slice(axis+1, 0, 1)
}

func lowerByIndices(x, indices *Value, axis int) *Value {
	outer, inner := x.shape[:axis].Size(), x.shape[axis+1:].Size()
	table := x.Reshape(outer, x.shape[axis], inner).Transpose(1, 0, 2)
	return table.Gather(indices.Reshape(indices.Size())).Transpose(1, 0, 2)
}

// dropoutSalts starts the salts of Gorgonia's Dropout, clear of those that package layers counts up from 1.
const dropoutSalts = 1 << (HashBits - 1)

func (l *lowering) lowerDropout(op builtIn, x *Value) *Value {
	rate := op.number("probability")
	switch {
	case rate == 0 || !op.flag("isTraining"):
		return x
	case !(0 < rate && rate < 1):
		return Invalid("the rate of dropout is %v, and must be at least 0 and below 1", rate)
	case l.keys == nil:
		return Invalid("dropout needs random keys: use LowerWithKeys, or switch it off with its op's SetTraining(false)")
	case x.Dim(0)%l.keys.Size() != 0:
		return Invalid("shape %v does not split into the %d examples that have keys", x.shape, l.keys.Size())
	}
	l.dropouts++
	return x.Dropout(rate, l.keys.Hash(Const(float64(dropoutSalts+l.dropouts))).SplitTo(x.shape...))
}
