package driver

// An Event marks a place in a stream.
type Event struct {
	context *Context
	handle  handle
}

// NewEvent returns an event that counts as reached until it is recorded.
func (c *Context) NewEvent() (*Event, error) {
	e := &Event{context: c}
	err := c.call("cuEventCreate", func() (s status) {
		if e.handle, s = c.api.newEvent(); s == success {
			c.own(e, "cuEventDestroy", func() status { return c.api.destroyEvent(e.handle) })
		}
		return s
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Record moves the event to the end of the work queued so far.
func (s *Stream) Record(e *Event) error {
	return s.context.send(request{stream: s.handle, other: e.handle, run: func(c *Context, r request) error {
		return c.api.check("cuEventRecord", c.api.record(r.stream, r.other))
	}})
}

// Wait holds back later work until the place that the event marks now is reached.
func (s *Stream) Wait(e *Event) error {
	return s.context.send(request{stream: s.handle, other: e.handle, run: func(c *Context, r request) error {
		return c.api.check("cuStreamWaitEvent", c.api.wait(r.stream, r.other))
	}})
}

// Sync waits until the event is reached.
func (e *Event) Sync() error {
	return e.context.send(request{other: e.handle, run: func(c *Context, r request) error {
		return c.api.check("cuEventSynchronize", c.api.syncEvent(r.other))
	}})
}

// Done reports whether the event has been reached.
func (e *Event) Done() (done bool, err error) {
	err = e.context.call("cuEventQuery", func() status {
		s := e.context.api.queryEvent(e.handle)
		if done = s == success; s == notReady {
			return success
		}
		return s
	})
	return done, err
}

// Since waits for both events, and returns the GPU's time between them.
func (e *Event) Since(start *Event) (seconds float64, err error) {
	for _, event := range []*Event{start, e} {
		if err := event.Sync(); err != nil {
			return 0, err
		}
	}
	var milliseconds float32
	err = e.context.call("cuEventElapsedTime", func() status { return e.context.api.Elapsed(&milliseconds, start.handle, e.handle) })
	return float64(milliseconds) / 1000, err
}

// Close waits for the context's work, and releases the event.
func (e *Event) Close() error { return e.context.release(e) }
