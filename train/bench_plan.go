package train

import (
	"cmp"

	"thalweg/autograd"
	"thalweg/cpu"
	"thalweg/cuda"
	"thalweg/internal/usage"
	"thalweg/optimizers"
	"thalweg/train/console"
)

// StepPlan is what one step costs on a GPU. It is counted, not measured, and needs no GPU.
type StepPlan struct {
	// Launches counts kernels and calls of cuBLASLt, and Graphs the CUDA graphs that hold them.
	Launches int `json:"launches"`
	Graphs   int `json:"graphs"`
	// Bytes is what the launches read and write, and FLOPs the arithmetic of their products.
	Bytes int     `json:"bytes_moved"`
	FLOPs float64 `json:"flops"`
	// MemoryBytes is the size of the variables and the arena.
	MemoryBytes int `json:"memory_bytes"`
}

// openBench opens the device of a benchmark, or for a plan its stand-in, and settles the micro-batch.
func (s *Settings) openBench(dtype string, work workload, o BenchOptions) (device autograd.Device, err error) {
	given := s.MicroBatch
	if o.Plan {
		device, err = s.openPlanner(dtype)
	} else {
		device, err = s.openDevice(dtype, console.New(o.Log))
	}
	if err != nil {
		return nil, err
	}
	most := work.micro
	if isGPU(s.Device) && o.Job == "step" {
		most = mostAtOnce(most, work.itemsPerExample)
	}
	s.MicroBatch = new(min(valueOr(given, most), *s.Batch))
	if gpu, ok := device.(*cuda.Device); ok && o.Job == "step" {
		if *s.MicroBatch, err = (fitting{gpu, work.model, s.benchOptimizer(), *s.Batch, most, work.whole()}).microBatch(given, nil); err != nil {
			return nil, cmp.Or(err, gpu.Close())
		}
	}
	return device, nil
}

// stepMemory is what the step takes on a device that has compiled nothing else.
func (s *Settings) stepMemory(device autograd.Device, work workload) (int, error) {
	switch d := device.(type) {
	case *cpu.Device:
		return d.MemoryBytes(), nil
	case *cuda.Device:
		return fitting{gpu: d, model: work.model, optimizer: s.benchOptimizer(), batch: *s.Batch, whole: work.whole()}.bytes(*s.MicroBatch)
	}
	return 0, nil
}

func (s *Settings) benchOptimizer() optimizers.Settings {
	return optimizers.Settings{Rule: s.rules()[*s.Opt], Clip: *s.Clip}
}

func (s *Settings) openPlanner(dtype string) (*cuda.Planner, error) {
	if name := valueOr(s.Device, auto); name != auto && !isGPU(&name) {
		return nil, usage.Errorf("--plan describes a step on a GPU: leave out --device %s", name)
	}
	if err := checkChoice("dtype", valueOr(s.Dtype, auto), dtypes); err != nil {
		return nil, err
	}
	if valueOr(s.Dtype, auto) == auto {
		s.Dtype = new(cmp.Or(dtype, string(autograd.BF16)))
	}
	s.Device, s.Threads = new("cuda"), new(0)
	return cuda.NewPlanner(autograd.Precision(*s.Dtype)), nil
}

// countStep runs a step on a planner.
func countStep(planner *cuda.Planner, step func() error) (*StepPlan, profile, error) {
	planner.Launches, planner.Graphs = nil, 0
	err := step()
	plan := &StepPlan{Launches: len(planner.Launches), Graphs: planner.Graphs, MemoryBytes: planner.MemoryBytes()}
	var byName profile
	for _, l := range planner.Launches {
		plan.Bytes, plan.FLOPs = plan.Bytes+l.Bytes, plan.FLOPs+l.FLOPs
		byName.add(ProfileEntry{Name: l.Name, Bytes: l.Bytes, FLOPs: l.FLOPs})
	}
	return plan, byName, err
}
