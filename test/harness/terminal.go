package harness

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Terminal is a process whose three streams are a pseudo-terminal. All that it shows counts as its stdout.
type Terminal struct {
	*Process
	keyboard *os.File
}

// StartOnTerminal is Start, as if a person had typed the command.
func (w *Workspace) StartOnTerminal(program string, args ...string) *Terminal {
	w.t.Helper()
	ours, theirs, err := openTerminal()
	if err != nil {
		w.t.Fatal(err)
	}
	defer theirs.Close()
	w.t.Cleanup(func() { ours.Close() })

	p := newProcess(w.t, w.command(program, args))
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = theirs, theirs, theirs
	p.cmd.SysProcAttr.Setsid, p.cmd.SysProcAttr.Setctty = true, true
	p.readers.Go(func() { _, _ = io.Copy(&p.stdout, ours) }) // ends with EIO when the process does
	p.start()
	return &Terminal{Process: p, keyboard: ours}
}

// Type sends keys, such as "y\n" or "\x03" for Ctrl-C.
func (t *Terminal) Type(keys string) {
	t.t.Helper()
	if _, err := t.keyboard.WriteString(keys); err != nil {
		t.t.Fatal(err)
	}
}

func openTerminal() (ours, theirs *os.File, err error) {
	if ours, err = os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		return nil, nil, err
	}
	if theirs, err = openPeer(int(ours.Fd())); err != nil {
		ours.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

func openPeer(fd int) (*os.File, error) {
	if err := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err != nil {
		return nil, err
	}
	if err := unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}); err != nil {
		return nil, err
	}
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
}
