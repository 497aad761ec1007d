package fleet

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"kmaster/internal/ui/cli"
)

const noInput = "exec does not pass its standard input on to nodes; give the text as an argument, or send a file with file.managed. " +
	"If the input is meant for something else, as in a `while read` loop, add </dev/null"

// inputWait is how long the other side of a pipe gets to begin writing.
const inputWait = 200 * time.Millisecond

func refuseInput(stdin io.Reader) error {
	if hasInput(stdin, inputWait) {
		return cli.Usagef("%s", noInput)
	}
	return nil
}

// hasInput reports whether a file, pipe or socket has bytes to read. It takes none of them.
func hasInput(stdin io.Reader, limit time.Duration) bool {
	file, isFile := stdin.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	if err != nil || info.Mode()&fs.ModeDevice != 0 {
		return false
	}
	if info.Mode().IsRegular() {
		offset, err := file.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	}
	descriptor := int(file.Fd())
	watched := []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}}
	for deadline := time.Now().Add(limit); ; {
		if _, err := unix.Poll(watched, int(max(time.Until(deadline), 0).Milliseconds())); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	// The end of a socket counts as readable too, and on macOS that of a pipe.
	switch {
	case watched[0].Revents&unix.POLLIN == 0:
		return false
	case info.Mode()&fs.ModeSocket != 0:
		n, _, err := unix.Recvfrom(descriptor, make([]byte, 1), unix.MSG_PEEK|unix.MSG_DONTWAIT)
		return err == nil && n > 0
	case runtime.GOOS == "darwin":
		info, err = file.Stat()
		return err == nil && info.Size() > 0
	}
	return info.Mode()&fs.ModeNamedPipe != 0
}
