package cublaslt

import (
	"errors"
	"fmt"
	"unsafe"

	"thalweg/cuda/internal/driver"
)

// WorkspaceBytes is the memory that a Handle takes. Hopper's best algorithms need this much.
const WorkspaceBytes = 32 << 20

// A Handle prepares products. They share one workspace, so they must all run
// on one stream.
type Handle struct {
	api       *functions
	context   *driver.Context
	workspace driver.Pointer

	// Only the context's thread touches the handle and the products.
	handle   object
	products map[Problem]*Product
	choices  choices
}

// A Product is a Problem with its algorithm.
type Product struct {
	owner   *Handle
	problem Problem
	description
	algorithm algorithm
}

// Operands are the numbers of one product.
type Operands struct {
	A, B, D     driver.Pointer
	C           driver.Pointer // it may be D; it is not read if Beta is 0
	Bias        driver.Pointer // aligned to 16 bytes
	Alpha, Beta float64
}

// Open finds cuBLASLt, and starts it on the context's GPU.
func Open(c *driver.Context) (*Handle, error) {
	api, err := load()
	if err != nil {
		return nil, err
	}
	h := &Handle{api: api, context: c, products: map[Problem]*Product{}}
	h.choices.of = map[Problem]algorithm{}
	if h.workspace, err = c.Alloc(WorkspaceBytes); err != nil {
		return nil, err
	}
	if err := c.Do(func() error { return api.check("cublasLtCreate", api.Create(&h.handle)) }); err != nil {
		return nil, errors.Join(err, c.Free(h.workspace))
	}
	return h, nil
}

// Version returns the library's version, such as "12.4.5".
func (h *Handle) Version() string {
	v := h.api.Version()
	return fmt.Sprintf("%d.%d.%d", v/10000, v/100%100, v%100)
}

// Close releases the handle and its products. Call it before closing the context.
func (h *Handle) Close() error {
	// Free waits for the products that are still running.
	freed := h.context.Free(h.workspace)
	return errors.Join(freed, h.context.Do(func() error {
		if h.handle == 0 {
			return nil
		}
		var errs []error
		for _, p := range h.products {
			errs = append(errs, p.destroy(h.api))
		}
		errs = append(errs, h.api.check("cublasLtDestroy", h.api.Destroy(h.handle)))
		h.handle, h.products = 0, nil
		return errors.Join(errs...)
	}))
}

var errClosed = errors.New("the cuBLASLt handle is closed")

// Prepare chooses an algorithm, once for each problem.
func (h *Handle) Prepare(problem Problem) (p *Product, err error) {
	err = h.context.Do(func() error {
		if h.handle == 0 {
			return errClosed
		}
		if p = h.products[problem]; p != nil {
			return nil
		}
		if err := problem.validate(); err != nil {
			return err
		}
		p = &Product{owner: h, problem: problem}
		err := p.describe(h.api, problem)
		if err == nil {
			err = h.choose(p)
		}
		if err != nil {
			return errors.Join(err, p.destroy(h.api))
		}
		h.products[problem] = p
		h.choices.put(problem, p.algorithm)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("the product %+v: %w", problem, err)
	}
	return p, nil
}

// choose takes the restored algorithm if the library still accepts it, and
// otherwise its first suggestion. Timing several would make runs differ.
func (h *Handle) choose(p *Product) error {
	var result heuristic
	var restored bool
	if p.algorithm, restored = h.choices.get(p.problem); restored {
		s := h.api.Check(h.handle, p.operation, p.first, p.second, p.result, p.result, &p.algorithm, &result)
		if s == success && result.Workspace <= WorkspaceBytes {
			return nil
		}
	}
	var found int32
	s := h.api.Suggest(h.handle, p.operation, p.first, p.second, p.result, p.result, p.preference, 1, &result, &found)
	switch {
	case s != success:
	case found == 0:
		s = notSupported
	default:
		s = result.State
	}
	p.algorithm = result.Algorithm
	return h.api.check("cublasLtMatmulAlgoGetHeuristic", s)
}

// Run queues the product. It may be captured.
func (p *Product) Run(stream *driver.Stream, o Operands) error {
	h, problem := p.owner, p.problem
	if o.Beta == 0 {
		o.C = o.D
	}
	if o.C == 0 || problem.Bias != (o.Bias != 0) || Alignment(o.Bias) < biasAlignment ||
		Alignment(o.A) < problem.A.Alignment || Alignment(o.B) < problem.B.Alignment || Alignment(o.C|o.D) < problem.D.Alignment {
		return fmt.Errorf("the product %+v: an address in %+v is missing, or less aligned than was said", problem, o)
	}
	// The library reads these during the call, so a graph keeps their values.
	alpha, beta := unsafe.Pointer(&o.Alpha), unsafe.Pointer(&o.Beta)
	if problem.Input != Float64 {
		alpha, beta = unsafe.Pointer(new(float32(o.Alpha))), unsafe.Pointer(new(float32(o.Beta)))
	}
	err := h.context.Do(func() error {
		if h.handle == 0 {
			return errClosed
		}
		if problem.Bias {
			if err := set(h.api, h.api.SetDescriptor, p.operation, descriptorBias, uint64(o.Bias)); err != nil {
				return err
			}
		}
		return h.api.check("cublasLtMatmul", h.api.Multiply(h.handle, p.operation,
			alpha, uintptr(o.B), p.first, uintptr(o.A), p.second, beta, uintptr(o.C), p.result, uintptr(o.D), p.result,
			&p.algorithm, uintptr(h.workspace), WorkspaceBytes, stream.Handle()))
	})
	if err != nil {
		return fmt.Errorf("the product %+v: %w", problem, err)
	}
	return nil
}
