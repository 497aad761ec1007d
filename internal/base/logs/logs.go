// Package logs makes the programs' log: one structured line for each event, which no caller can forge or flood.
package logs

import (
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"log/slog"
	"sync"
	"time"

	"kmaster/internal/base/rate"
)

// maxText leaves room for a stack trace.
const maxText = 4096

// New returns a logger that writes JSON or else key=value text. Both escape line breaks and control characters.
func New(w io.Writer, level slog.Level, json bool) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: shorten}
	var handler slog.Handler = slog.NewTextHandler(w, options)
	if json {
		handler = slog.NewJSONHandler(w, options)
	}
	return slog.New(throttled{handler, &throttle{seed: maphash.MakeSeed(), began: time.Now()}})
}

func shorten(_ []string, attr slog.Attr) slog.Attr {
	var text string
	switch v := attr.Value.Any().(type) {
	case string:
		text = v
	case error:
		text = v.Error()
	}
	if len(text) > maxText {
		attr.Value = slog.StringValue(fmt.Sprintf("%s... (%d bytes)", text[:maxText], len(text)))
	}
	return attr
}

type throttled struct {
	slog.Handler
	*throttle
}

// throttle counts lines by kind. Kinds share a fixed number of slots, so that made-up ones cost no memory.
type throttle struct {
	seed  maphash.Seed
	began time.Time

	mu    sync.Mutex
	slots [1024]struct {
		bucket  rate.Bucket
		dropped int
	}
}

// kindOf is the message and, for a routine event, its subject: a busy node must not hide what another does.
// A warning's subject is left out, since an unauthenticated caller may have chosen it.
func kindOf(record slog.Record) (kind [2]string) {
	kind[0] = record.Message
	if record.Level < slog.LevelWarn {
		record.Attrs(func(first slog.Attr) bool {
			kind[1] = first.Value.String()
			return false
		})
	}
	return kind
}

func (t *throttle) admit(record slog.Record) (dropped int, ok bool) {
	slot := &t.slots[maphash.Comparable(t.seed, kindOf(record))%uint64(len(t.slots))]
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slot.bucket.Try(rate.Limit{Burst: 100, PerSecond: 1}, time.Since(t.began)) {
		slot.dropped++
		return 0, false
	}
	dropped, slot.dropped = slot.dropped, 0
	return dropped, true
}

func (t throttled) Handle(ctx context.Context, record slog.Record) error {
	dropped, ok := t.admit(record)
	if !ok {
		return nil
	}
	if dropped > 0 {
		record = record.Clone()
		record.Add("dropped", dropped)
	}
	return t.Handler.Handle(ctx, record)
}

func (t throttled) WithAttrs(attrs []slog.Attr) slog.Handler {
	return throttled{t.Handler.WithAttrs(attrs), t.throttle}
}

func (t throttled) WithGroup(name string) slog.Handler {
	return throttled{t.Handler.WithGroup(name), t.throttle}
}
