package undo_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const victimVariable = "KMASTER_TEST_VICTIM"

// victim is the work of a process that will be killed.
type victim struct {
	DataDir string
	Sources map[string]string // nil for an undo
}

// A victim works during init, before the tests would start.
func init() {
	var v victim
	if json.Unmarshal([]byte(os.Getenv(victimVariable)), &v) != nil {
		return
	}
	job := converge.Job{
		States: treeOf(v.Sources), SLS: []string{"main"}, WholeTop: true, DataDir: v.DataDir, Undoable: statetest.UndoableJob,
		Grains: value.NewDict(), Pillar: value.NewDict(),
	}
	if v.Sources == nil {
		converge.Undo(context.Background(), job, report.Node{})
	} else {
		converge.Run(context.Background(), job)
	}
	syscall.Exit(0)
}

var changingCalls = []uint64{
	unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_SYMLINKAT, unix.SYS_FCHMOD, unix.SYS_FCHMODAT,
	unix.SYS_FCHMODAT2, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_FSETXATTR, unix.SYS_PWRITE64, unix.SYS_FSYNC, unix.SYS_SYNCFS,
}

// killAt runs the victim, and sends it SIGKILL as it enters the given one of its calls that change the disk.
// It reports whether there were that many.
func (v victim) killAt(t *testing.T, step int) bool {
	runtime.LockOSThread() // only this thread may trace
	defer runtime.UnlockOSThread()
	work, err := json.Marshal(v)
	must.Succeed(t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), victimVariable+"="+string(work)), &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	must.Succeed(t, cmd.Start())
	defer cmd.Process.Release() //nolint:errcheck // it has been waited for
	pid := cmd.Process.Pid
	var status syscall.WaitStatus
	for started := false; ; started = true {
		thread, err := syscall.Wait4(-pid, &status, syscall.WALL, nil)
		must.Succeed(t, err)
		if !status.Stopped() {
			if thread != pid {
				continue
			}
			if status.Exited() && status.ExitStatus() != 0 {
				t.Fatalf("the victim exited with code %d", status.ExitStatus())
			}
			return status.Signaled()
		}
		signal := 0
		switch {
		case !started:
			must.Succeed(t, syscall.PtraceSetOptions(pid, syscall.PTRACE_O_TRACESYSGOOD|syscall.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL))
		case status.StopSignal() == syscall.SIGTRAP, status.StopSignal() == syscall.SIGSTOP: // a thread begins
		case status.StopSignal() != syscall.SIGTRAP|0x80:
			signal = int(status.StopSignal())
		case entersChange(thread):
			step--
			if step == -1 {
				must.Succeed(t, cmd.Process.Kill())
				continue
			}
		}
		if err := syscall.PtraceSyscall(thread, signal); !errors.Is(err, syscall.ESRCH) { // the process may be ending
			must.Succeed(t, err)
		}
	}
}

func entersChange(pid int) bool {
	var info struct {
		op     uint8
		_      [23]byte
		number uint64
	}
	_, _, errno := syscall.Syscall6(syscall.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(pid), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	return errno == 0 && info.op == unix.PTRACE_SYSCALL_INFO_ENTRY && slices.Contains(changingCalls, info.number)
}

// everyKind has each kind of step once, and reaches the same end from any point on its way.
func everyKind(t *testing.T) (*statetest.Node, map[string]string) {
	const sls = `
conf: {file.managed: [name: $DIR/conf, contents: new, mode: 600]}
tree: {file.absent: [name: $DIR/tree]}
made: {file.directory: [name: $DIR/made, mode: 750]}
link: {file.symlink: [name: $DIR/link, target: conf]}
move: {file.rename: [name: $DIR/made/to, source: $DIR/from]}`
	node := statetest.Undoable(t, sls)
	node.Seed(map[string]string{"conf": "4755 old", "tree": "2750/", "tree/f": "0640 leaf", "link": "-> tree", "from": "0644 moved"})
	return node, map[string]string{"main.sls": node.Expand(sls)}
}

// survivesKill kills an apply or its undo, and then either applies again or undoes. It reports whether the step exists.
func survivesKill(t *testing.T, node *statetest.Node, sources map[string]string, ofUndo bool, step int, then func(before map[string]string)) bool {
	before := node.FilesExactly()
	must.Succeed(t, os.MkdirAll(node.Job.DataDir, 0o700))
	if ofUndo {
		node.Apply()
		sources = nil
	}
	killed := victim{node.Job.DataDir, sources}.killAt(t, step)
	then(before)
	return killed
}

func undoesAll(t *testing.T, node *statetest.Node, context string) func(map[string]string) {
	return func(before map[string]string) {
		if result := converge.Undo(t.Context(), node.Job, report.Node{}); result.Status != report.NodeRolledBack {
			t.Fatalf("%s\n%s", context, statetest.Describe(result))
		}
		expectExactly(t, node, before, context)
	}
}

func TestAMinionKilledAtEveryStepConvergesOrIsUndone(t *testing.T) {
	t.Parallel()
	want := map[string]string{"conf": "0600 new\n", "made": "0750/", "made/to": "0644 moved", "link": "-> conf"}
	for name, c := range map[string]struct{ ofUndo, thenUndo bool }{
		"of an apply and applied": {false, false}, "of an apply and undone": {false, true},
		"of an undo and applied": {true, false}, "of an undo and undone": {true, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			step := 0
			for killed := true; killed; step++ {
				node, sources := everyKind(t)
				then := func(map[string]string) {
					if result := node.Apply(); result.Status == report.NodeFailed || !maps.Equal(node.Files(), want) {
						t.Fatalf("killed at %d: %q\n%s", step, node.Files(), statetest.Describe(result))
					}
				}
				if c.thenUndo {
					then = undoesAll(t, node, fmt.Sprint("killed at ", step))
				}
				killed = survivesKill(t, node, sources, c.ofUndo, step, then)
			}
			t.Logf("%d steps", step)
			if step < 20 {
				t.Error("the trace misses steps")
			}
		})
	}
}

// Random states undo one another, so a second run need not end as the first. One that follows an undo must.
func TestARandomRunKilledAtAnyStepIsUndoneAndThenConverges(t *testing.T) {
	t.Parallel()
	plain := func(node *statetest.Node) string {
		return strings.ReplaceAll(fmt.Sprint(node.Files()), node.Dir, "$DIR")
	}
	for seed := range uint64(20) {
		undisturbed, _ := randomNode(t, seed)
		undisturbed.Apply()
		node, sources := randomNode(t, seed)
		ofUndo, step := seed%2 == 1, int(seed*7%41)+5
		context := fmt.Sprintf("seed %d, killed at %d (of the undo: %t)\n%s", seed, step, ofUndo, sources["main.sls"])
		survivesKill(t, node, sources, ofUndo, step, undoesAll(t, node, context))
		node.Apply()
		if plain(node) != plain(undisturbed) {
			t.Fatalf("%s\n got %q\nwant %q", context, plain(node), plain(undisturbed))
		}
	}
}
