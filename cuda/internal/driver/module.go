package driver

import "fmt"

// A Module is compiled code on the GPU.
type Module struct {
	context *Context
	handle  handle
}

// A Kernel is a function of a module.
type Kernel struct {
	name   string
	handle handle
}

// Load loads a cubin or PTX.
func (c *Context) Load(image []byte) (*Module, error) {
	m := &Module{context: c}
	err := c.call("cuModuleLoadData", func() (s status) {
		if m.handle, s = c.api.loadModule(image); s == success {
			c.own(m, "cuModuleUnload", func() status { return c.api.unloadModule(m.handle) })
		}
		return s
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

// Kernel finds a kernel, and lets its launches ask for dynamicShared bytes.
func (m *Module) Kernel(name string, dynamicShared int) (*Kernel, error) {
	k, a := &Kernel{name: name}, m.context.api
	err := m.context.Do(func() error {
		var s status
		if k.handle, s = a.function(m.handle, name); s != success || dynamicShared == 0 {
			return a.check("cuModuleGetFunction", s)
		}
		// The limit without this is 48 KiB less the kernel's static shared memory.
		call := fmt.Sprintf("asking for %d bytes of shared memory", dynamicShared)
		return a.check(call, a.SetFunction(k.handle, functionMaxDynamicShared, int32(dynamicShared)))
	})
	if err != nil {
		return nil, fmt.Errorf("kernel %s: %w", name, err)
	}
	return k, nil
}

// Close waits for the context's work, and unloads the module. Close the graphs
// that launch its kernels first.
func (m *Module) Close() error { return m.context.release(m) }
