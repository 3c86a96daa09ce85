package driver

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
)

// A Context is one user's hold on a GPU. It owns all that is made from it.
type Context struct {
	api  *api
	info Info

	turn     sync.Mutex // held from a request to its reply
	requests chan request
	replies  chan error
	closed   bool

	// Only the context's thread touches these.
	owned       []resource
	pinned      [][]byte
	graphLaunch [2]uintptr
}

// A request is work for the context's thread. A closure would be allocated, so
// the calls of a training step pass their arguments in the other fields.
type request struct {
	run           func(c *Context, r request) error
	stream, other handle
	device, from  Pointer
	bytes         int64
	host          []byte
}

// A resource is something to give back. Its key is what the caller holds.
type resource struct {
	key     any
	release func() error
}

var errClosed = errors.New("the GPU context is closed")

// Open takes hold of the GPU with the given number.
func Open(ordinal int) (*Context, error) {
	devices, err := Devices()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= len(devices) {
		return nil, fmt.Errorf("%w with the number %d; the last is cuda:%d", ErrNoDevice, ordinal, len(devices)-1)
	}
	info := devices[ordinal]
	if info.Capability < OldestCapability {
		return nil, fmt.Errorf("cuda:%d (%s) is sm_%d, and sm_%d (a T4, an RTX 20) or later is needed", ordinal, info.Name, info.Capability, OldestCapability)
	}
	a, err := start()
	if err != nil {
		return nil, err
	}
	c := &Context{api: a, info: info, requests: make(chan request), replies: make(chan error)}
	go c.serve()
	if err := c.call("cuDevicePrimaryCtxRetain", func() status { return a.enterContext(ordinal) }); err != nil {
		close(c.requests)
		return nil, fmt.Errorf("cuda:%d (%s): %w; nvidia-smi shows what else is using it", ordinal, info.Name, err)
	}
	return c, nil
}

// serve never unlocks its thread, which therefore ends with it and takes the
// driver's per-thread state along.
func (c *Context) serve() {
	runtime.LockOSThread()
	for r := range c.requests {
		c.replies <- r.run(c, r)
	}
}

func (c *Context) send(r request) error {
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.closed {
		return errClosed
	}
	c.requests <- r
	return <-c.replies
}

// Do runs f on the context's thread, for a library that works in the current
// context. f must not call this package.
func (c *Context) Do(f func() error) error {
	return c.send(request{run: func(*Context, request) error { return f() }})
}

func (c *Context) call(name string, f func() status) error {
	return c.Do(func() error { return c.api.check(name, f()) })
}

// Info describes the GPU.
func (c *Context) Info() Info { return c.info }

// own notes how to give something back. It runs on the context's thread.
func (c *Context) own(key any, call string, release func() status) {
	c.owned = append(c.owned, resource{key, func() error { return c.api.check(call, release()) }})
}

func (c *Context) release(key any) error {
	return c.Do(func() error {
		i := slices.IndexFunc(c.owned, func(r resource) bool { return r.key == key })
		if i < 0 {
			return fmt.Errorf("a %T was released twice, or belongs to another context", key)
		}
		release := c.owned[i].release
		c.owned = slices.Delete(c.owned, i, i+1)
		return errors.Join(c.drain(), release())
	})
}

// drain waits for the context's streams, whose work may use what is about to
// be released. Other contexts on the same GPU are not waited for.
func (c *Context) drain() error {
	for _, r := range c.owned {
		if stream, ok := r.key.(*Stream); ok {
			if err := c.api.check("cuStreamSynchronize", c.api.syncStream(stream.handle)); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close waits for all work, and releases everything made from the context.
// A second Close does nothing.
func (c *Context) Close() error {
	c.turn.Lock()
	defer c.turn.Unlock()
	if c.closed {
		return nil
	}
	c.closed = true
	defer close(c.requests)
	c.requests <- request{run: func(c *Context, _ request) error {
		// After a fault every call fails alike, so one error says it all.
		first := c.drain()
		for _, r := range slices.Backward(c.owned) {
			if err := r.release(); first == nil {
				first = err
			}
		}
		c.owned = nil
		return first
	}}
	return <-c.replies
}
