package host

import (
	"context"
	"io"
	"runtime"
	"sync/atomic"
)

// This file keeps a plan that has outlasted its time limit away from the host. Nothing can stop a goroutine that
// computes or waits in a system call, so it ends itself when it next comes here.

// abandonment is the only state of the disk that an abandoned plan may still read, so its fields are atomic.
type abandonment struct {
	abandoned atomic.Int64 // how many plans have been abandoned
	flushing  atomic.Bool
}

// Abandon gives up the plan that is being made on the draft, in another goroutine, and frees the host for the caller.
// It reports false while that goroutine writes the files of earlier states, which must not be left half done.
func (d *Draft) Abandon() bool {
	if disk := d.host.disk; disk != nil {
		if disk.flushing.Load() {
			return false
		}
		disk.abandoned.Add(1)
	}
	d.proposed.abandoned.Store(true)
	return true
}

func (v View) exitIfAbandoned() {
	if own, ok := v.files.(*layer); ok && own.abandoned.Load() {
		runtime.Goexit()
	}
}

// exitIfAbandonedSince follows a system call that may have hung.
func (f *abandonment) exitIfAbandonedSince(before int64) {
	if f.abandoned.Load() != before {
		runtime.Goexit()
	}
}

// LimitReads has reads of the large files that a draft writes end with ctx. They may be hashed before they are accepted.
func (d *Draft) LimitReads(ctx context.Context) {
	for i, step := range d.steps {
		write, ok := step.(WriteFile)
		if !ok || write.Content.Size < maxGroupBytes {
			continue
		}
		d.steps[i] = d.host.limited(ctx, write)
		if n, _ := d.proposed.find(write.Path); n != nil && n.replaced {
			n.content = d.host.limited(ctx, WriteFile{Content: n.content}).(WriteFile).Content
		}
	}
}

// limited has the copy of a large file end with ctx. Such a step is flushed within its own state.
func (h *Host) limited(ctx context.Context, step Step) Step {
	write, ok := step.(WriteFile)
	if !ok || h.journal == nil || write.Content.Size < maxGroupBytes {
		return step
	}
	open := write.Content.Open
	write.Content.Open = func() (io.ReadCloser, error) {
		reader, err := open()
		if err != nil {
			return nil, err
		}
		return limitedReader{reader, ctx}, nil
	}
	return write
}

type limitedReader struct {
	io.ReadCloser
	ctx context.Context
}

func (r limitedReader) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.ReadCloser.Read(p)
}
