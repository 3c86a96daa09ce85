package driver

import (
	"cmp"
	"errors"
)

// A Graph is captured work, which one call queues again.
type Graph struct {
	context *Context
	handle  handle
}

// Capture records the work that enqueue puts on the stream, and runs none of
// it. Meanwhile nobody may allocate, release or wait on the stream's context.
func (s *Stream) Capture(enqueue func() error) (*Graph, error) {
	c, a := s.context, s.context.api
	// The thread-local mode leaves other contexts, which have other threads, free to allocate.
	if err := c.call("cuStreamBeginCapture", func() status { return a.BeginCapture(s.handle, captureThreadLocal) }); err != nil {
		return nil, err
	}
	cause := enqueue()
	g := &Graph{context: c}
	err := c.Do(func() error {
		var captured handle
		if err := a.check("cuStreamEndCapture", a.EndCapture(s.handle, &captured)); err != nil {
			return cmp.Or(cause, err)
		}
		if cause == nil {
			cause = a.check("cuGraphInstantiate", a.Instantiate(&g.handle, captured, 0))
		}
		if cause == nil {
			c.own(g, "cuGraphExecDestroy", func() status { return a.DestroyExec(g.handle) })
		}
		return errors.Join(cause, a.check("cuGraphDestroy", a.DestroyGraph(captured)))
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Run queues a graph.
func (s *Stream) Run(g *Graph) error {
	return s.context.send(request{stream: s.handle, other: g.handle, run: func(c *Context, r request) error {
		c.graphLaunch = [2]uintptr{uintptr(r.other), uintptr(r.stream)}
		return c.api.check("cuGraphLaunch", c.api.launchGraph(&c.graphLaunch))
	}})
}

// Close waits for the context's work, and releases the graph.
func (g *Graph) Close() error { return g.context.release(g) }
