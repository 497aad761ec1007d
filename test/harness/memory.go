package harness

import "golang.org/x/sys/unix"

// LimitData makes the process fail, rather than take more than this many bytes of memory from the machine.
func (p *Process) LimitData(size uint64) {
	p.t.Helper()
	if err := unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: size, Max: size}, nil); err != nil {
		p.t.Fatal(err)
	}
}
