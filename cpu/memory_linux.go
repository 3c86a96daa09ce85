package cpu

import "golang.org/x/sys/unix"

// preferHugePages is advice: without huge pages the memory is only slower.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
