// Package measure holds what the benchmarks share: it builds the programs, says what a process cost, and prints tables.
package measure

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Scratch makes a temporary folder, which the caller removes. It lies under $TMPDIR or else /var/tmp,
// because /tmp is often in memory, where a sync costs nothing.
func Scratch() (string, error) {
	return os.MkdirTemp(cmp.Or(os.Getenv("TMPDIR"), "/var/tmp"), "kmaster-bench-")
}

// Build builds a program ("kmaster" or "kminion") into dir with the Makefile's rule, and returns its path.
// The working folder must be inside the repository.
func Build(dir, program string) (string, error) {
	root, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("finding the repository: %w", err)
	}
	path := filepath.Join(dir, program)
	out, err := exec.Command("make", "-C", strings.TrimSpace(string(root)), "BIN="+dir, path).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", program, err, out)
	}
	return path, nil
}

// Usage is what a process cost, with the children that it waited for.
type Usage struct {
	Wall time.Duration
	CPU  time.Duration
	// Peak is the largest resident set, in bytes. Linux starts it at the peak of the process that ran the command,
	// so measure a small program from a small one, or with Memory.
	Peak int64
}

// Run runs a command to its end. A failure carries the command's standard error, unless the caller takes that.
func Run(cmd *exec.Cmd) (Usage, error) {
	var stderr bytes.Buffer
	if cmd.Stderr == nil {
		cmd.Stderr = &stderr
	}
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)
	if err != nil {
		return Usage{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	return Usage{Wall: wall, CPU: state.UserTime() + state.SystemTime(), Peak: state.SysUsage().(*syscall.Rusage).Maxrss << 10}, nil
}

// Memory returns the resident set of a running process and its peak so far, in bytes.
func Memory(pid int) (resident, peak int64, err error) {
	status := fmt.Sprintf("/proc/%d/status", pid)
	if resident, err = procBytes(status, "VmRSS"); err != nil {
		return 0, 0, err
	}
	peak, err = procBytes(status, "VmHWM")
	return resident, peak, err
}

// Median returns the middle one of the values, or the greater of the middle two.
func Median[T cmp.Ordered](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// procField returns the value on the first "name: value" line of a file.
func procField(path, name string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("%s has no %s", path, name)
}

func procBytes(path, name string) (int64, error) {
	value, err := procField(path, name)
	if err != nil {
		return 0, err
	}
	var kib int64
	_, err = fmt.Sscanf(value, "%d kB", &kib)
	return kib << 10, err
}
