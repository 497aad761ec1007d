//go:build chaos

package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"kmaster/test/harness"
)

// daemon is a master or a minion. It outlives its processes, which share one log file.
type daemon struct {
	name    string
	program string
	args    []string
	cluster *cluster

	faulty   sync.Mutex // held for the length of a fault
	process  *os.Process
	ended    chan struct{}
	exit     error
	expected atomic.Bool // the test is ending the process
}

func (d *daemon) start() {
	c := d.cluster
	log, err := os.OpenFile(c.path("logs", d.name+".log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	c.must(err)
	defer log.Close()
	cmd := exec.Command(harness.Program(c.t, d.program), d.args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, log, log
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "EFFECTS=" + c.path("effects", d.name)}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // for a test that is interrupted or times out
	c.must(cmd.Start())
	c.network.admit(d.name, cmd.Process.Pid)
	d.expected.Store(false)
	d.process, d.ended = cmd.Process, make(chan struct{})
	go func() {
		defer close(d.ended)
		d.exit = cmd.Wait()
		if !d.expected.Load() {
			c.fail("%s ended by itself: %v", d.name, d.exit)
		}
	}()
}

func (d *daemon) signal(signal os.Signal) {
	_ = d.process.Signal(signal) // an early end has been reported
}

func (d *daemon) kill() {
	d.expected.Store(true)
	d.signal(syscall.SIGKILL)
	<-d.ended
}

func (d *daemon) stop() {
	d.expected.Store(true)
	d.signal(syscall.SIGTERM)
	select {
	case <-d.ended:
		if d.exit != nil {
			d.cluster.fail("%s did not stop cleanly: %v", d.name, d.exit)
		}
	case <-time.After(timeLimit):
		d.signal(syscall.SIGQUIT)
		<-d.ended
		d.cluster.fail("%s did not stop within %s; its log has its goroutines", d.name, timeLimit)
	}
}

func (d *daemon) path(names ...string) string {
	return d.cluster.path("data", d.name, filepath.Join(names...))
}

func names(daemons ...*daemon) (all []string) {
	for _, d := range daemons {
		all = append(all, d.name)
	}
	return all
}

// each calls do for all items at once, and waits.
func each[T any](items []T, do func(T)) {
	var running sync.WaitGroup
	for _, item := range items {
		running.Go(func() { do(item) })
	}
	running.Wait()
}
