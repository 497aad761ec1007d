package python

import (
	"bufio"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/tree"
)

// The patterns leave out what Python and its tools cache beside the source.
//
//go:embed embedded/main.py embedded/kminion/*.py embedded/standin/salt/*.py embedded/standin/salt/*/*.py embedded/standin/salt/utils/*/*.py
var embedded embed.FS

const (
	maxMessage = 64 << 20
	keptOutput = 8 << 10
	// exitGrace is how long the process has to end by itself. Twice that is less than the engine waits for a plan.
	exitGrace = time.Second
)

// child is the Python process.
type child struct {
	copies
	scratch  string // a private folder with the program, and the copies
	process  *os.Process
	requests *os.File
	replies  *os.File
	lines    *bufio.Scanner
	output   tail
	exited   chan struct{} // closed once state is set and the output is read
	state    *os.ProcessState

	// What it has been told so far:
	greeted     bool
	grains      string
	environment map[string]string
	afterState  bool
}

func startChild(interpreter string, files tree.Files, environ []string) (_ *child, err error) {
	if interpreter == "" {
		return nil, errors.New("the minion's python setting is empty, so it runs none")
	}
	program, err := exec.LookPath(interpreter)
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return nil, fmt.Errorf("this node has no %s: install Python 3, or name an interpreter in the minion's python setting", interpreter)
	}
	c := &child{exited: make(chan struct{}), environment: variablesOf(environ)}
	if c.scratch, err = os.MkdirTemp("", "kminion-python-"); err != nil {
		return nil, err
	}
	c.copies = copies{files: files, dir: filepath.Join(c.scratch, "tree"), origins: map[string]string{}}
	if err = c.unpack(); err == nil {
		err = c.start(program, environ)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start %s: %w", interpreter, err), os.RemoveAll(c.scratch))
	}
	return c, nil
}

func (c *child) unpack() error {
	program, err := fs.Sub(embedded, "embedded")
	if err == nil {
		err = errors.Join(os.CopyFS(c.scratch, program), os.Mkdir(c.dir, 0o700))
	}
	for _, folder := range pymodule.Folders {
		if err == nil {
			_, err = c.fetch(folder)
		}
	}
	return err
}

func (c *child) start(program string, environ []string) error {
	var readers, writers [3]*os.File // of requests, replies and output
	var err error
	for i := 0; i < len(readers) && err == nil; i++ {
		readers[i], writers[i], err = os.Pipe()
	}
	cmd := &exec.Cmd{
		Path: program, Args: []string{program, "-B", filepath.Join(c.scratch, "main.py")}, Dir: "/", Env: environ,
		Stdout: writers[2], Stderr: writers[2], ExtraFiles: []*os.File{readers[0], writers[1]},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err == nil {
		err = cmd.Start()
	}
	closeAll(readers[0], writers[1], writers[2])
	if err != nil {
		closeAll(writers[0], readers[1], readers[2])
		return err
	}
	c.process, c.requests, c.replies, c.lines = cmd.Process, writers[0], readers[1], bufio.NewScanner(readers[1])
	c.lines.Buffer(nil, maxMessage)
	go c.watch(cmd, readers[2])
	return nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // nil and closed ones too
	}
}

// watch waits for the process. What that has forked may keep the pipes open, so their end is not waited for.
func (c *child) watch(cmd *exec.Cmd, output *os.File) {
	read := make(chan struct{})
	go func() {
		_, _ = output.WriteTo(&c.output) // for as long as anything writes, which must not meet a closed pipe
		closeAll(output)
		close(read)
	}()
	_ = cmd.Wait() // the outcome is in ProcessState
	select {
	case <-read:
	case <-time.After(exitGrace / 10):
	}
	c.state = cmd.ProcessState
	close(c.exited)
	closeAll(c.requests, c.replies)
}

func (c *child) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *child) awaitExit() bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(exitGrace):
		return false
	}
}

// kill ends the process and all that it has started. Errors mean that those have gone already.
func (c *child) kill() {
	if c.hasExited() {
		return
	}
	_ = syscall.Kill(-c.process.Pid, syscall.SIGTERM)
	c.awaitExit()
	_ = syscall.Kill(-c.process.Pid, syscall.SIGKILL)
	if !c.awaitExit() { // it waits for a device
		closeAll(c.requests, c.replies)
	}
}

func (c *child) close() {
	closeAll(c.requests)
	if !c.awaitExit() {
		_ = c.process.Kill() // it may just have ended
	}
	_ = os.RemoveAll(c.scratch) // it is in the system's temporary folder
}

func (c *child) send(m *message) error {
	line, err := json.Marshal(m)
	if err == nil {
		_, err = c.requests.Write(append(line, '\n'))
	}
	return err
}

func (c *child) receive() (*message, error) {
	if !c.lines.Scan() {
		if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
			return nil, fmt.Errorf("its answer is past the limit of %d MiB", maxMessage>>20)
		}
		return nil, errors.New("it has closed its pipe")
	}
	var m message
	return &m, json.Unmarshal(c.lines.Bytes(), &m)
}

// stackLine is how Python's faulthandler prints a frame, as it does at a crash and at SIGTERM.
var stackLine = regexp.MustCompile(`(?m)^  File "(.+)", line (\d+) in `)

// lastPlace returns the line of the tree at which the ended process was, with a colon and a space, or "".
// The file named rendered is the tree's too.
func (c *child) lastPlace(rendered string) string {
	for _, frame := range stackLine.FindAllStringSubmatch(c.output.String(), -1) {
		if strings.HasPrefix(frame[1], c.dir) || frame[1] == rendered {
			return c.inUsersTerms(frame[1]) + ":" + frame[2] + ": "
		}
	}
	return ""
}

// lastWords returns the end of what the process has printed, on lines of its own.
func (c *child) lastWords() string {
	const most = 10
	printed, _, _ := strings.Cut(c.output.String(), "Fatal Python error")
	lines := strings.Split(strings.TrimSpace(strings.ToValidUTF8(printed, "?")), "\n")
	if len(c.output.String()) >= keptOutput { // the first may be the end of a secret, which no mask would find
		lines = lines[1:]
	}
	return strings.TrimRight("\n"+c.inUsersTerms(strings.Join(lines[max(0, len(lines)-most):], "\n")), "\n")
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	data []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-keptOutput):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.data)
}

func variablesOf(environ []string) map[string]string {
	variables := make(map[string]string, len(environ))
	for _, entry := range environ {
		name, text, _ := strings.Cut(entry, "=")
		variables[name] = text
	}
	return variables
}
