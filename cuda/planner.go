package cuda

import (
	"gorgonia.org/tensor"

	"thalweg/autograd"
	"thalweg/autograd/plan"
	"thalweg/cuda/internal/schedule"
)

// Planner is an [autograd.Queue] that schedules programs as a [Device] does, and
// only counts what they would cost. It needs no GPU and allocates nothing on one.
// Reading leaves a tensor as it is.
type Planner struct {
	// Launches lists what the programs' runs have launched. The caller may clear it.
	Launches []Launch
	// Graphs counts those runs.
	Graphs int

	precision    autograd.Precision
	variables    map[*autograd.Variable]bool
	fixed, arena int // bytes
	kernels      []*schedule.Kernel
}

// Launch is one kernel, or one call of cuBLASLt.
type Launch struct {
	Name string
	// Bytes counts the memory that it reads and writes, each element once.
	Bytes int
	// FLOPs counts the arithmetic of its products.
	FLOPs float64
}

var _ autograd.Queue = (*Planner)(nil)

// NewPlanner returns a planner without programs.
func NewPlanner(precision autograd.Precision) *Planner {
	return &Planner{precision: precision, variables: map[*autograd.Variable]bool{}}
}

// MemoryBytes is what the variables and the programs so far would take on a card.
func (p *Planner) MemoryBytes() int { return p.fixed + p.arena }

// Name implements [autograd.Device].
func (p *Planner) Name() string { return "a plan for a GPU" }

// Precision implements [autograd.Device].
func (p *Planner) Precision() autograd.Precision { return p.precision }

// Compile implements [autograd.Device].
func (p *Planner) Compile(assignments ...autograd.Assignment) (autograd.Program, error) {
	s, err := schedule.Build(schedule.Options{Precision: p.precision}, assignments...)
	if err != nil {
		return nil, err
	}
	buffers := s.Buffers()
	for _, b := range buffers {
		if b.Variable != nil {
			p.note(b.Variable)
		}
	}
	p.fixed, p.arena = p.fixed+constantBytes(buffers), max(p.arena, s.ArenaBytes)
	p.kernels = append(p.kernels, s.Kernels()...)
	program := &planned{planner: p}
	for _, l := range s.Launches {
		program.launches = append(program.launches, Launch{l.String(), plan.Bytes(l), l.FLOPs()})
	}
	return program, nil
}

func (p *Planner) note(v *autograd.Variable) {
	if !p.variables[v] {
		p.variables[v], p.fixed = true, p.fixed+variableBytes(p.precision, v)
	}
}

// Chain implements [autograd.Queue].
func (p *Planner) Chain(programs ...autograd.Program) autograd.Program {
	chain := &planned{planner: p}
	for _, link := range programs {
		chain.launches = append(chain.launches, link.(*planned).launches...)
	}
	return chain
}

// Write implements [autograd.Device].
func (p *Planner) Write(v *autograd.Variable, offset int, src *tensor.Dense) error {
	p.note(v)
	_, err := autograd.CheckTransfer(v, offset, src)
	return err
}

// Read implements [autograd.Device].
func (p *Planner) Read(v *autograd.Variable, offset int, dst *tensor.Dense) error {
	return p.Write(v, offset, dst)
}

// NewSnapshot implements [autograd.Queue].
func (p *Planner) NewSnapshot(*autograd.Variable) (autograd.Snapshot, error) { return blank{}, nil }

// Close implements [autograd.Device].
func (p *Planner) Close() error { return nil }

type planned struct {
	planner  *Planner
	launches []Launch
}

func (p *planned) Run() error {
	p.planner.Launches = append(p.planner.Launches, p.launches...)
	p.planner.Graphs++
	return nil
}

type blank struct{}

func (blank) Take() error              { return nil }
func (blank) Read(*tensor.Dense) error { return nil }
