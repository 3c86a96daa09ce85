//go:build !linux && !darwin

package sweep

import "errors"

func freeSpace(string) (uint64, error) { return 0, errors.ErrUnsupported }
