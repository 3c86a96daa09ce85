package plan

import (
	"fmt"
	"slices"

	"thalweg/autograd"
)

// Step is one pass over memory: a *Fused, *Copy, *Gather, *ScatterAdd or *Call.
type Step interface {
	// String names the kind of step and its sizes.
	fmt.Stringer
	Reads() []View
	Writes() []View
}

// Fused evaluates a formula at each place of a grid. The grid's rows have
// several axes only if an input's strides need them, and never behind a product.
//
// An output may lie exactly on an input. A back end must therefore read all
// that it needs of a place, for every pass over the row, before it writes there.
type Fused struct {
	Rows    autograd.Shape
	Cols    int
	Product *Product // if not nil, the formula is this product's epilogue
	Inputs  []View   // [Rows..., Cols] or [Rows..., 1]; the column stride is 0 or 1
	Terms   []Term   // each refers to earlier ones only
	Outputs []Output
}

// ProductKind says which elements of two operands meet.
type ProductKind uint8

const (
	// Matrices is A [batch..., m, k] times B [batch..., k, n], with any strides.
	// The grid's rows run through the batch, then m.
	Matrices ProductKind = iota
	// Convolution takes images A, padded already, and filters B. The grid is the features.
	Convolution
	// FilterGradient takes images A, padded already, and features B. The grid is the filters.
	FilterGradient
)

// Product is a sum of products. In a precision that narrows, an operand that is stored
// wider is rounded first; images never are.
type Product struct {
	Kind ProductKind
	A, B View
	// For the two kinds on images [count, height, width, channels], whose views are dense:
	Stride   int
	Filters  autograd.Shape // [height, width, channels, features]
	Features autograd.Shape // [count, down, across, features]
}

// Sizes describes the product as a batch of matrices [m, k] times [k, n].
func (p *Product) Sizes() (batch, m, k, n int) {
	switch rank := len(p.A.Shape); p.Kind {
	case Convolution:
		return 1, p.Features[:3].Size(), p.Filters[:3].Size(), p.Filters[3]
	case FilterGradient:
		return 1, p.Filters[:3].Size(), p.Features[:3].Size(), p.Filters[3]
	default:
		return p.A.Shape[:rank-2].Size(), p.A.Shape[rank-2], p.A.Shape[rank-1], p.B.Shape[rank-1]
	}
}

// TermKind says where a term's number comes from.
type TermKind uint8

// The kinds of term.
const (
	Input     TermKind = iota // Inputs[Input]
	Constant                  // Number
	Result                    // the product
	Apply                     // Func of Args
	RowReduce                 // Args[0], folded along the row with Func; never behind a product
)

// Variation says how often a term changes, so that a back end can compute it no more often.
type Variation uint8

// The variations, in ascending order.
const (
	Uniform Variation = iota
	PerRow
	PerElement
)

// Term is one line of a formula.
type Term struct {
	Kind   TermKind
	Varies Variation
	Func   autograd.Func
	Args   []int
	Input  int
	Number float64
}

// Output stores a term. Its view is [Rows..., Cols] with column stride 1, or
// [Rows..., 1] for a term that does not vary along the row.
//
// A folded output instead reduces the term with Func over all rows. Its view is
// dense: [1, Cols], or [1, 1] to reduce over the columns too.
type Output struct {
	Term   int
	View   View
	Folded bool
	Func   autograd.Func
}

// Reads implements [Step].
func (f *Fused) Reads() []View {
	if f.Product == nil {
		return f.Inputs
	}
	return append(slices.Clone(f.Inputs), f.Product.A, f.Product.B)
}

// Writes implements [Step].
func (f *Fused) Writes() (views []View) {
	for _, out := range f.Outputs {
		views = append(views, out.View)
	}
	return views
}

func (f *Fused) String() string {
	formula := fmt.Sprintf("%d in, %d terms, %d out", len(f.Inputs), len(f.Terms), len(f.Outputs))
	if f.Product == nil {
		return fmt.Sprintf("formula %dx%d (%s)", f.Rows.Size(), f.Cols, formula)
	}
	_, _, k, _ := f.Product.Sizes()
	kind := [...]string{"product", "convolution", "filter gradient"}[f.Product.Kind]
	return fmt.Sprintf("%s %dx%dx%d (%s)", kind, f.Rows.Size(), k, f.Cols, formula)
}

// Copy moves elements between views of one shape and type.
type Copy struct{ To, From View }

// Reads implements [Step].
func (c *Copy) Reads() []View { return []View{c.From} }

// Writes implements [Step].
func (c *Copy) Writes() []View { return []View{c.To} }

func (c *Copy) String() string { return fmt.Sprint("copy ", c.To.Shape) }

// Gather sets row i of To to row Index[i] of Table, or to zeros if there is no
// such row. All three are dense.
type Gather struct{ To, Table, Index View }

// Reads implements [Step].
func (g *Gather) Reads() []View { return []View{g.Table, g.Index} }

// Writes implements [Step].
func (g *Gather) Writes() []View { return []View{g.To} }

func (g *Gather) String() string { return fmt.Sprint("gather ", g.To.Shape) }

// ScatterAdd sets To to Base, which may be the very same memory, then adds each
// row i of Rows, in order, to row Index[i] if there is one. All four are dense.
type ScatterAdd struct{ To, Base, Index, Rows View }

// Reads implements [Step].
func (s *ScatterAdd) Reads() []View { return []View{s.Base, s.Index, s.Rows} }

// Writes implements [Step].
func (s *ScatterAdd) Writes() []View { return []View{s.To} }

func (s *ScatterAdd) String() string { return fmt.Sprint("scatter-add ", s.Rows.Shape) }

// Call is a named operation that the back end has claimed. Its views are dense.
type Call struct {
	Definition autograd.Definition
	In, Out    []View
}

// Reads implements [Step].
func (c *Call) Reads() []View { return c.In }

// Writes implements [Step].
func (c *Call) Writes() []View { return c.Out }

func (c *Call) String() string { return fmt.Sprintf("%T %v", c.Definition, c.In[0].Shape) }
