package process

import (
	"io"
	"os"
	"sync"
	"time"
)

const (
	// MaxOutput bounds what is kept of each of a command's two outputs.
	MaxOutput = 1 << 20
	// CutMark ends output that was longer.
	CutMark = "\n[output cut at the limit of 1 MiB]"
	// lingering bounds the wait for a pipe that a background child of the command still holds.
	lingering = 250 * time.Millisecond
)

// capture drains a pipe for as long as anything writes to it, so a daemon that the command left gets no SIGPIPE.
type capture struct {
	writer  *os.File
	drained chan struct{}

	mu       sync.Mutex
	kept     []byte
	cut      bool
	finished bool
}

func newCapture() (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{writer: writer, drained: make(chan struct{})}
	go func() {
		defer close(c.drained)
		defer reader.Close()
		_, _ = io.Copy(c, reader) // neither side can fail
	}()
	return c, nil
}

func (c *capture) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.finished {
		room := MaxOutput - len(c.kept)
		c.cut = c.cut || len(data) > room
		c.kept = append(c.kept, data[:min(room, len(data))]...)
	}
	return len(data), nil
}

func (c *capture) finish() string {
	c.writer.Close()
	select {
	case <-c.drained:
	case <-time.After(lingering):
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	text := string(c.kept)
	c.kept, c.finished = nil, true
	if c.cut {
		text += CutMark
	}
	return text
}
