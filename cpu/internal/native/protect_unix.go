//go:build unix

package native

import "golang.org/x/sys/unix"

func makeExecutable(page []byte) error { return unix.Mprotect(page, unix.PROT_READ|unix.PROT_EXEC) }
