package cpu

import (
	"slices"
	"time"

	"thalweg/autograd/plan"
	"thalweg/cpu/internal/kernel"
)

// Peak measures the FLOP/s of all threads on register tiles whose factors stay
// in L1, which no program can beat. It takes about 0.2 s, and is 0 if the device cannot run.
func (d *Device) Peak() float64 {
	const steps, tiles, tasksPerThread, duration = 2048, 32, 8, 200 * time.Millisecond
	if d.closed {
		return 0
	}
	c, width := d.newCompiler(d.private), d.generator.PanelWidth()
	tile := kernel.Tile{Rows: kernel.TileRows, Depth: steps * kernel.PerStep(d.factorType()), Segments: 1, Type: d.factorType()}
	if d.options.InstructionSet == Portable { // BLAS takes real matrices only
		tile.Depth, tile.AStep = 32, d.float.Bytes()
		tile.ARow, tile.BStep = tile.Depth*tile.AStep, width*tile.AStep
	}
	k := c.formulaKernel(kernel.Formula{Cols: width, Tile: tile, Terms: []plan.Term{{Kind: plan.Result, Varies: plan.PerElement}}})
	ones := c.locate(plan.View{Buffer: &plan.Buffer{Type: d.float, Size: 1 << 13, Numbers: slices.Repeat([]float64{1}, 1<<13)}})
	d.sums.need(kernel.TileRows * width * d.float.Bytes())
	if c.err != nil || d.memory.commit() != nil {
		return 0
	}
	c.fillConstants()
	j := &job{tasksPerThread * d.options.Threads, func(w *worker, _ int) {
		w.frame.A, w.frame.B, w.frame.Sums = ones.address(w), ones.address(w), d.sums.at[w.id]
		d.call(w, k, tiles)
	}}
	best := duration
	for began := time.Now(); time.Since(began) < duration; {
		round := time.Now()
		d.pool.run(j)
		best = min(best, time.Since(round))
	}
	return 2 * float64(j.tasks*tiles*tile.Rows*width) * float64(tile.Depth) / best.Seconds()
}
