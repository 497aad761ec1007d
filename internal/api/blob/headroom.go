package blob

import (
	"fmt"
	"io"
	"syscall"

	"kmaster/internal/base/durable"
)

// maxHeadroom is what a stream of blobs leaves free for the Raft log beside them. On a small disk it is a tenth.
const maxHeadroom = 256 << 20

// headroom fails a stream before it has filled the disk.
type headroom struct {
	io.Reader
	dir string
}

func (h headroom) Read(into []byte) (int, error) {
	n, err := h.Reader.Read(into)
	if n == 0 {
		return n, err
	}
	free, size, failure := durable.Space(h.dir)
	if failure != nil {
		return 0, failure
	}
	if keep := min(size/10, maxHeadroom); size > 0 && free-int64(n) < keep {
		return 0, &durable.FullError{Dir: h.dir, Err: fmt.Errorf("%w, but for up to %d KiB that are kept for the Raft log", syscall.ENOSPC, keep>>10)}
	}
	return n, err
}
