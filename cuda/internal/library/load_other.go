//go:build !(gpu && linux)

package library

func open(string) (*Library, error) { return nil, ErrNotBuilt }

// Symbol returns the address of a function.
func (l *Library) Symbol(string) (uintptr, error) { return l.handle, ErrNotBuilt }

func register(any, uintptr) {}
