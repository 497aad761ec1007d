package process

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	// MaxOutput bounds what is kept of each of a command's two outputs.
	MaxOutput = 1 << 20
	// CutMark ends output that was longer.
	CutMark = "\n[output cut at the limit of 1 MiB]"
	// pipeTimeout bounds the wait for a pipe that a background child of the command still holds.
	pipeTimeout = 250 * time.Millisecond
)

// capture drains a pipe for as long as anything writes to it, so a daemon that the command left gets no SIGPIPE.
type capture struct {
	reader, writer *os.File
	done           chan struct{} // closed when kept and cut are final

	kept []byte
	cut  bool
}

func newCapture() (*capture, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	c := &capture{reader: reader, writer: writer, done: make(chan struct{})}
	go c.drain()
	return c, nil
}

func (c *capture) drain() {
	defer c.reader.Close()
	if _, err := io.Copy(c, c.reader); errors.Is(err, os.ErrDeadlineExceeded) {
		_ = c.reader.SetReadDeadline(time.Time{}) // it has just worked
		c.takeWaiting()
	}
	close(c.done)
	_, _ = io.Copy(io.Discard, c.reader)
}

// takeWaiting keeps what the pipe holds now. On a busy machine, the time can be up before the command's last output is read.
func (c *capture) takeWaiting() {
	raw, _ := c.reader.SyscallConn() // it fails only for a nil file
	_ = raw.Read(func(fd uintptr) bool {
		buffer := make([]byte, MaxOutput+1)
		n, _ := syscall.Read(int(fd), buffer) // an empty pipe gives EAGAIN
		_, _ = c.Write(buffer[:max(n, 0)])
		return true
	})
}

func (c *capture) Write(data []byte) (int, error) {
	room := MaxOutput - len(c.kept)
	c.cut = c.cut || len(data) > room
	c.kept = append(c.kept, data[:min(room, len(data))]...)
	return len(data), nil
}

// finish returns the output once nothing holds the pipe, or the wait is over.
func (c *capture) finish(wait time.Duration) string {
	c.writer.Close()
	_ = c.reader.SetReadDeadline(time.Now().Add(wait)) // it fails if the pipe has ended already
	<-c.done
	text := string(c.kept)
	c.kept = nil
	if c.cut {
		text += CutMark
	}
	return text
}
