//go:build !(gpu && linux)

package driver

import "thalweg/cuda/internal/library"

func link(*library.Library) (linked, error) { return nil, ErrNotBuilt }
