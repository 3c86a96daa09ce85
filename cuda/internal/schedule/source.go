package schedule

import (
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	_ "embed" // the hand-written kernels

	"thalweg/autograd"
	"thalweg/autograd/plan"
)

var (
	//go:embed kernels/common.cuh
	commonHeader string
	//go:embed kernels/fold.cuh
	foldHeader string
	//go:embed kernels/movement.cuh
	movementHeader string
	//go:embed kernels/plain.cuh
	plainHeader string
	//go:embed kernels/tiles.cuh
	tilesHeader string
	//go:embed kernels/convolution.cuh
	convolutionHeader string
	//go:embed kernels/attention.cuh
	attentionHeader string
)

// code is C++ in the making, indented by its braces.
type code struct {
	strings.Builder
	depth int
}

func (c *code) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.HasPrefix(text, "}") {
		c.depth--
	}
	c.WriteString(strings.Repeat("  ", c.depth+1) + text + "\n")
	if strings.HasSuffix(text, "{") {
		c.depth++
	}
}

// loop counts a variable up from 0. A single turn needs no loop.
func (c *code) loop(name string, count int, pragma string, body func()) {
	if count == 1 {
		c.line("{")
		c.line("[[maybe_unused]] constexpr int %s = 0;", name)
	} else {
		if pragma != "" {
			c.line("%s", pragma)
		}
		c.line("for (int %s = 0; %[1]s < %d; %[1]s++) {", name, count)
	}
	body()
	c.line("}")
}

// when puts a body under a condition, if that can fail.
func (c *code) when(canFail bool, condition string, body func()) {
	if canFail {
		c.line("if (%s) {", condition)
		defer c.line("}")
	}
	body()
}

// Kernel is the code of a launch. Its name follows from its text, so equal
// kernels have one name in every program. The text is the same for all cards.
type Kernel struct {
	Name        string
	SharedBytes int
	// definitions are the headers, then the parts' functions, then the kernel.
	definitions []string
}

// Source is CUDA C++ that defines the kernels, and what they share once.
func Source(kernels ...*Kernel) string {
	var text strings.Builder
	text.WriteString(commonHeader + "\n" + hashFunction())
	seen := map[string]bool{}
	for _, k := range kernels {
		for _, definition := range k.definitions {
			if !seen[definition] {
				seen[definition] = true
				text.WriteString("\n" + definition)
			}
		}
	}
	return text.String()
}

// define adds a function whose text follows its name, and returns that name.
func (k *Kernel) define(before, stem, text string) string {
	sum := sha256.Sum256([]byte(before + text))
	name := fmt.Sprintf("%s_%x", stem, sum[:8])
	k.definitions = append(k.definitions, before+" "+name+text)
	return name
}

// link completes a launch. Its kernel gives each part a range of the blocks.
func (l *Launch) link() {
	if l.Product, l.Args = l.parts[0].product, nil; l.Product != nil {
		return
	}
	k := new(Kernel)
	var params []string
	var body code
	for _, p := range l.parts {
		k.definitions = append(k.definitions, p.headers...)
		args := []string{fmt.Sprint("blockIdx.x - ", l.Blocks), "dynamic_shared()"}
		for _, view := range slices.Concat(p.reads, p.writes) {
			name := fmt.Sprint("p", len(l.Args))
			args, params, l.Args = append(args, name), append(params, typeName(view.Buffer.Type)+"* "+name), append(l.Args, view)
		}
		l.Blocks, l.Threads, k.SharedBytes = l.Blocks+p.blocks, p.threads, max(k.SharedBytes, p.sharedBytes)
		body.line("if (blockIdx.x < %d) return %s(%s);", l.Blocks, k.define("INLINE void", "part", p.function()), strings.Join(args, ", "))
	}
	bounds := strconv.Itoa(l.Threads)
	if residents := l.parts[0].residents; residents > 0 {
		bounds += fmt.Sprint(", ", residents)
	}
	k.Name = k.define(fmt.Sprintf(`extern "C" __global__ void __launch_bounds__(%s)`, bounds), l.parts[0].kernel,
		fmt.Sprintf("(%s) {\n%s}\n", strings.Join(params, ", "), body.String()))
	l.Kernel = k
}

// function is the part's parameters and body.
func (p *part) function() string {
	params := []string{"int block", "char* shared"}
	declare := func(qualifier, stem string, views, others []plan.View) {
		for i, view := range views {
			restrict := " __restrict__"
			if slices.ContainsFunc(others, view.Meets) {
				restrict = ""
			}
			params = append(params, fmt.Sprintf("%s%s*%s %s%d", qualifier, typeName(view.Buffer.Type), restrict, stem, i))
		}
	}
	declare("const ", "in", p.reads, p.writes)
	declare("", "out", p.writes, p.reads)
	return fmt.Sprintf("(%s) {\n%s}\n", strings.Join(params, ", "), p.body)
}

func hashFunction() string {
	var body code
	body.line("u32 h = key * %#xu ^ counter;", autograd.HashKeyFactor)
	for _, round := range autograd.HashRounds {
		body.line("h = (h ^ h >> %d) * %#xu;", round.Shift, round.Factor)
	}
	body.line("return h >> %d;", 32-autograd.HashBits)
	return "INLINE u32 hash_key(u32 key, u32 counter) {\n" + body.String() + "}\n"
}

func typeName(t plan.Type) string {
	return [...]string{plan.F32: "float", plan.F64: "double", plan.BF16: "bf16", plan.F16: "f16", plan.I32: "int"}[t]
}

// literal writes a number of type F32 or F64 exactly.
func literal(x float64, t plan.Type) string {
	bits, suffix := 64, ""
	if t == plan.F32 {
		x, bits, suffix = float64(float32(x)), 32, "f"
	}
	if math.IsInf(x, 0) || math.IsNaN(x) {
		return fmt.Sprintf("__uint_as_float(%#xu)", math.Float32bits(float32(x)))
	}
	return strconv.FormatFloat(x, 'e', -1, bits) + suffix
}

// axes picks some axes of a view.
func axes(v plan.View, from, to int) plan.View {
	v.Shape, v.Strides = v.Shape[from:to], v.Strides[from:to]
	return v
}

// vectorBytes is the widest access of one thread.
const vectorBytes = 16

// aligned reports whether each run of width elements along the last axis can be accessed as vectors.
func aligned(v plan.View, width int) bool {
	last := len(v.Shape) - 1
	return width == 1 || v.Strides[last] == 1 && v.Cols()%width == 0 &&
		v.Start()%min(vectorBytes, width*v.Buffer.Type.Bytes()) == 0 &&
		!slices.ContainsFunc(v.Strides[:last], func(stride int) bool { return stride%width != 0 })
}

// widest halves a width until it suits all the views.
func widest(width int, views ...plan.View) int {
	for slices.ContainsFunc(views, func(v plan.View) bool { return !aligned(v, width) }) {
		width /= 2
	}
	return width
}

// shaped regroups the elements of a dense view.
func shaped(v plan.View, shape ...int) plan.View {
	v.Shape, v.Strides = shape, autograd.Shape(shape).Strides()
	return v
}
