//go:build gpu && linux

package library

import (
	"fmt"

	"github.com/ebitengine/purego"
)

func open(path string) (*Library, error) {
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	return &Library{Path: path, handle: handle}, nil
}

// Symbol returns the address of a function.
func (l *Library) Symbol(name string) (uintptr, error) {
	address, err := purego.Dlsym(l.handle, name)
	if err != nil {
		return 0, fmt.Errorf("%w; CUDA 12 or later is needed", err)
	}
	return address, nil
}

func register(function any, address uintptr) { purego.RegisterFunc(function, address) }
