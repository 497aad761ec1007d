package harness

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/must"
)

// Process is a running kmaster or kminion.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	readers        sync.WaitGroup // of output that exec.Cmd does not copy itself
	ended          chan struct{}
}

func newProcess(t testing.TB, cmd *exec.Cmd) *Process {
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return p
}

func (p *Process) start() {
	p.t.Helper()
	if err := p.cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // the outcome is in ProcessState
		p.readers.Wait()
	}()
	p.t.Cleanup(func() {
		if p.Running() && p.t.Failed() {
			p.t.Logf("%s was still running, after:\n%s", p, p.Output())
		}
		p.Kill()
	})
}

func (p *Process) String() string {
	return filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ")
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Output returns what the process has written so far: stdout, then stderr.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Await waits until the process has written text.
func (p *Process) Await(text string) {
	p.t.Helper()
	must.Eventually(p.t, fmt.Sprintf("%s says %q", p, text), func() bool {
		p.t.Helper()
		running, said := p.Running(), strings.Contains(p.Output(), text)
		if !running && !said {
			p.t.Fatalf("%s ended without saying %q:\n%s", p, text, p.Output())
		}
		return said
	})
}

// Signal sends a signal to the process.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("%s: %v, after:\n%s", p, err, p.Output())
	}
}

// Kill is kill -9. It returns when the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.ended
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(must.Patience):
		p.t.Fatalf("%s did not end", p)
	}
	return Result{t: p.t, command: p.String(), Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.cmd.ProcessState.ExitCode()}
}

// Result is what a process left behind.
type Result struct {
	t              testing.TB
	command        string
	Stdout, Stderr string
	Code           int
}

// Expect fails the test unless the process exited with code and wrote each of texts, on either stream.
func (r Result) Expect(code int, texts ...string) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("%s: exit code %d, want %d, after:\n%s%s", r.command, r.Code, code, r.Stdout, r.Stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			r.t.Fatalf("%s: no %q in:\n%s%s", r.command, text, r.Stdout, r.Stderr)
		}
	}
	return r
}

// Line returns stdout without its final line feed.
func (r Result) Line() string { return strings.TrimSuffix(r.Stdout, "\n") }

// Decode parses stdout as JSON.
func (r Result) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("%s: %v in:\n%s%s", r.command, err, r.Stdout, r.Stderr)
	}
}

// Report is a job's whole report.
type Report struct {
	report.Job
	Nodes map[string]report.Node `json:"nodes"`
}

// Report parses stdout as a job's report. It fails the test unless the nodes and their statuses are as in want,
// which has the form "w1=changed w2=ok".
func (r Result) Report(want string) Report {
	r.t.Helper()
	var parsed Report
	r.Decode(&parsed)
	entries := strings.Fields(want)
	matches := len(entries) == len(parsed.Nodes)
	for _, entry := range entries {
		id, status, _ := strings.Cut(entry, "=")
		matches = matches && string(parsed.Nodes[id].Status) == status
	}
	if !matches {
		r.t.Fatalf("%s: want %s in:\n%s%s", r.command, want, r.Stdout, r.Stderr)
	}
	return parsed
}

// transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
