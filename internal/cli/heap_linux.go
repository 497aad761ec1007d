package cli

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages has the next size bytes of heap come in huge pages, where the kernel gives those only on request.
// Faulting them in 4 KiB at a time costs a short command a tenth of its time. Go cannot be asked for them,
// but it hands a block that has been collected out again.
func preferHugePages(size int) {
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // only a hint
	runtime.GC()
}
