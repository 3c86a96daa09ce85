package driver

import "fmt"

// A Stream is a queue of work for the GPU. Its methods return once the work is
// queued, so a fault in a kernel is the error of a later call.
type Stream struct {
	context *Context
	handle  handle
}

// A Launch is the shape and the arguments of one run of a kernel.
type Launch struct {
	Grid, Block [3]int
	Shared      int      // bytes of dynamic shared memory
	Args        []uint64 // one for each parameter: a Pointer, an integer, or the bits of a float
}

// NewStream returns a stream that waits for no other unless told to.
func (c *Context) NewStream() (*Stream, error) {
	stream := &Stream{context: c}
	err := c.call("cuStreamCreate", func() (s status) {
		if stream.handle, s = c.api.newStream(); s == success {
			c.own(stream, "cuStreamDestroy", func() status { return c.api.destroyStream(stream.handle) })
		}
		return s
	})
	if err != nil {
		return nil, err
	}
	return stream, nil
}

// Handle returns the CUstream, for use inside [Context.Do].
func (s *Stream) Handle() uintptr { return uintptr(s.handle) }

// Launch queues a kernel.
func (s *Stream) Launch(k *Kernel, l Launch) error {
	err := s.context.call("cuLaunchKernel", func() status { return s.context.api.launch(s.handle, k.handle, l) })
	if err != nil {
		return fmt.Errorf("kernel %s, grid %v, block %v, %d bytes shared: %w", k.name, l.Grid, l.Block, l.Shared, err)
	}
	return nil
}

// Upload queues a copy from pinned memory, which must not change until it is done.
func (s *Stream) Upload(dst Pointer, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	return s.context.send(request{stream: s.handle, device: dst, host: src, run: func(c *Context, r request) error {
		if err := c.checkPinned(r.host); err != nil {
			return err
		}
		return c.api.check("cuMemcpyHtoDAsync", c.api.upload(r.stream, r.device, r.host))
	}})
}

// Download queues a copy to pinned memory.
func (s *Stream) Download(dst []byte, src Pointer) error {
	if len(dst) == 0 {
		return nil
	}
	return s.context.send(request{stream: s.handle, device: src, host: dst, run: func(c *Context, r request) error {
		if err := c.checkPinned(r.host); err != nil {
			return err
		}
		return c.api.check("cuMemcpyDtoHAsync", c.api.download(r.stream, r.host, r.device))
	}})
}

// Copy queues a copy between two ranges on the GPU that do not overlap.
func (s *Stream) Copy(dst, src Pointer, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	return s.context.send(request{stream: s.handle, device: dst, from: src, bytes: bytes, run: func(c *Context, r request) error {
		return c.api.check("cuMemcpyDtoDAsync", c.api.copy(r.stream, r.device, r.from, r.bytes))
	}})
}

// Zero queues the clearing of a range.
func (s *Stream) Zero(dst Pointer, bytes int64) error {
	if bytes == 0 {
		return nil
	}
	return s.context.call("cuMemsetD8Async", func() status { return s.context.api.zero(s.handle, dst, bytes) })
}

// Sync waits for all the queued work.
func (s *Stream) Sync() error {
	return s.context.send(request{stream: s.handle, run: func(c *Context, r request) error {
		return c.api.check("cuStreamSynchronize", c.api.syncStream(r.stream))
	}})
}
