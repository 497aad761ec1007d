package harness

import (
	"fmt"
	"os"
)

// BytesWritten returns how much the process has written, to files and sockets. It is 0 once the process has ended.
func (p *Process) BytesWritten() (written int64) {
	counters, _ := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.cmd.Process.Pid))
	_, _ = fmt.Sscanf(string(counters), "rchar: %d\nwchar: %d", new(int64), &written)
	return written
}
