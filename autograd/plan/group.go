package plan

import (
	"slices"

	"thalweg/autograd"
)

// group is the roots of one step.
type group struct {
	members    []*autograd.Value
	position   int
	rows, cols int                      // the grid of a fused step; 0 for other steps
	touches    map[*autograd.Value]bool // its members, and the operands worth reading only once
	rowReduces int
}

// maxRowReduces keeps the running sums of a formula in registers.
const maxRowReduces = 6

type grouper struct {
	*roots
	order []*group
	home  map[*autograd.Value]*group
	calls map[string]*group

	plainProducts bool
}

// groups gathers the roots into steps, in an order in which they can run.
func (r *roots) groups(plainProducts bool) []*group {
	g := &grouper{roots: r, plainProducts: plainProducts, home: map[*autograd.Value]*group{}, calls: map[string]*group{}}
	for _, v := range r.order {
		if !isFolded(v) {
			g.place(v)
		}
	}
	for _, v := range r.order {
		g.place(v)
	}
	return g.order
}

// isFolded reports whether v is complete only when its step has seen every row.
// Such a root is placed when it is first needed, by which time the best step to
// carry it exists: a bias's gradient rides on a pass that reads those rows anyway.
func isFolded(v *autograd.Value) bool { return is[autograd.Reduce](v) && !isRowReduce(v) }

func (g *grouper) place(v *autograd.Value) *group {
	if g.home[v] != nil {
		return g.home[v]
	}
	operands, _ := g.operands(v)
	for _, x := range operands {
		if source := under[autograd.View](x); g.is[source] {
			g.place(source)
		}
	}
	home := g.find(v, operands)
	g.home[v], home.members, home.touches[v] = home, append(home.members, v), true
	for _, x := range operands {
		spansRows := under[autograd.View](x).Size() > home.cols
		if (spansRows || isLarge(x, domain(v))) && !is[autograd.Product](v) {
			home.touches[x] = true
		}
	}
	if isRowReduce(v) {
		home.rowReduces++
	}
	return home
}

// domain is the value whose elements v's step visits.
func domain(v *autograd.Value) *autograd.Value {
	if is[autograd.Reduce](v) {
		return v.Inputs()[0]
	}
	return v
}

func (g *grouper) find(v *autograd.Value, operands []*autograd.Value) *group {
	rows, cols := grid(domain(v))
	switch op := v.Op().(type) {
	case autograd.Pointwise, autograd.Reduce:
	case autograd.Product:
		return g.insert(len(g.order), rows, cols)
	case autograd.Named:
		key := identify(op.Results()[0].String(), v, v.Inputs())
		if g.calls[key] == nil {
			g.calls[key] = g.insert(len(g.order), 0, 0)
		}
		return g.calls[key]
	default:
		return g.insert(len(g.order), 0, 0)
	}

	joinFrom, after := g.earliest(operands)
	if isMax(v) && isNarrow(domain(v)) {
		joinFrom = after
	}
	for _, home := range slices.Backward(g.order[joinFrom:]) {
		if home.accepts(v) && g.mayFollow(home, v) && slices.ContainsFunc(operands, func(x *autograd.Value) bool { return home.touches[x] }) {
			return home
		}
	}
	scalar := rows*cols == 1
	switch {
	case scalar && after < len(g.order) && g.order[after].rows*g.order[after].cols == 1:
		return g.order[after]
	case scalar || isFolded(v): // small results: have them early, where they hold up nothing
		return g.insert(after, rows, cols)
	}
	return g.insert(len(g.order), rows, cols)
}

// earliest gives the position of the first group that a formula of these
// operands may join, and the position after the last one that computes any.
func (g *grouper) earliest(operands []*autograd.Value) (join, after int) {
	for _, x := range operands {
		if home := g.home[under[autograd.View](x)]; home != nil {
			join, after = max(join, home.position), max(after, home.position+1)
			if g.home[x] == nil || isFolded(x) { // x exists only in memory
				join = max(join, home.position+1)
			}
		}
	}
	return join, after
}

func (g *grouper) insert(position, rows, cols int) *group {
	home := &group{rows: rows, cols: cols, touches: map[*autograd.Value]bool{}}
	g.order = slices.Insert(g.order, position, home)
	for i := position; i < len(g.order); i++ {
		g.order[i].position = i
	}
	return home
}

// mayFollow applies [Options.PlainProducts]: v must be the product's only use, and a sum.
func (g *grouper) mayFollow(home *group, v *autograd.Value) bool {
	product := home.members[0]
	if !g.plainProducts || !is[autograd.Product](product) {
		return true
	}
	var isSum func(x *autograd.Value) bool
	isSum = func(x *autograd.Value) bool {
		if x != v && !g.inlined(x) {
			return true
		}
		linear := keepsRows(x) || isFunc(x, autograd.Add) || isFunc(x, autograd.Narrow) || isFunc(x, autograd.Detach)
		return linear && !slices.ContainsFunc(x.Inputs(), func(x *autograd.Value) bool { return !isSum(x) })
	}
	return len(home.members) == 1 && g.uses[product] == 1 && isSum(v)
}

func (home *group) accepts(v *autograd.Value) bool {
	rows, cols := grid(domain(v))
	product := is[autograd.Product](home.members[0])
	switch {
	case rows != home.rows:
		return false
	case isRowReduce(v):
		return cols == home.cols && !product && home.rowReduces < maxRowReduces
	case cols == 1 && !isFolded(v) && !product:
		return true
	}
	return cols == home.cols
}
