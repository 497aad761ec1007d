package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/bench/internal/measure"
)

// cluster is a master and the processes that were started around it.
type cluster struct {
	bin, dir         string
	address, metrics string
	master           *process
	hosts            []host
	started          []*process
}

// host is a process with some minions.
type host struct {
	*process
	minions int
}

func newCluster(bin, dir string) (*cluster, error) {
	c := &cluster{bin: bin, dir: dir, address: "127.0.0.1:0"}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return c, err
	}
	return c, c.startMaster()
}

func (c *cluster) path(parts ...string) string { return filepath.Join(c.dir, filepath.Join(parts...)) }

func (c *cluster) start(cmd *exec.Cmd) (*process, error) {
	p, err := start(cmd)
	if err == nil {
		c.started = append(c.started, p)
	}
	return p, err
}

func (c *cluster) close() {
	for _, p := range slices.Backward(c.started) {
		p.stop(syscall.SIGKILL)
	}
}

func (c *cluster) startMaster() (err error) {
	c.master, err = c.start(exec.Command(filepath.Join(c.bin, "kmaster"), "serve", "--data-dir", c.path("master"),
		"--listen", c.address, "--metrics-listen", "127.0.0.1:0", "--log-format", "json",
		"--lost-after", waitLimit.String())) // a minion that shares a core with thousands is late with its heartbeats
	if err != nil {
		return err
	}
	metrics, err := c.master.take("serving metrics", 1)
	if err != nil {
		return err
	}
	serving, err := c.master.take("serving", 1)
	c.address, c.metrics = serving.Address, metrics.Address
	return err
}

// restart returns how many entries Raft's log has gained by the time that every minion is back.
func (c *cluster) restart() (entries int, err error) {
	before, err := c.raftIndex()
	if err != nil {
		return 0, err
	}
	c.master.stop(syscall.SIGTERM)
	for _, h := range c.hosts {
		if _, err := h.take("connected", 0); err != nil { // earlier reconnections do not count
			return 0, err
		}
	}
	if err := c.startMaster(); err != nil {
		return 0, err
	}
	if err := c.awaitMinions(); err != nil {
		return 0, err
	}
	after, err := c.raftIndex()
	return after - before, err
}

func (c *cluster) awaitMinions() error {
	for _, h := range c.hosts {
		if _, err := h.take("connected", h.minions); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) raftIndex() (int, error) {
	response, err := http.Get("http://" + c.metrics + "/metrics")
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	for line := range strings.Lines(string(text)) {
		if value, found := strings.CutPrefix(line, "kmaster_raft_commit_index "); found {
			index, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			return int(index), err
		}
	}
	return 0, errors.Join(errors.New("the master's metrics have no Raft index"), err)
}

func (c *cluster) kmaster(args ...string) ([]byte, measure.Usage, error) {
	var out bytes.Buffer
	cmd := exec.Command(filepath.Join(c.bin, "kmaster"), append(args, "--config", c.path("master", "admin.yaml"))...)
	cmd.Stdout = &out
	usage, err := measure.Run(cmd)
	if err != nil {
		err = fmt.Errorf("%w%s", err, out.Bytes()[max(0, out.Len()-1000):])
	}
	return out.Bytes(), usage, err
}

func (c *cluster) token(uses int) (string, error) {
	token, _, err := c.kmaster("token", "create", "--uses", strconv.Itoa(uses))
	return strings.TrimSpace(string(token)), err
}

// spent is what a piece of work cost.
type spent struct {
	wall, master, minions, client time.Duration
}

func (c *cluster) spend(work func() error) (spent, error) {
	var readings [2]spent
	var failures []error
	began := time.Now()
	read := func(into *spent) {
		var processes []*process
		for _, h := range c.hosts {
			processes = append(processes, h.process)
		}
		master, masterErr := cpu(c.master)
		minions, err := cpu(processes...)
		*into, failures = spent{wall: time.Since(began), master: master, minions: minions}, append(failures, masterErr, err)
	}
	read(&readings[0])
	failures = append(failures, work())
	read(&readings[1])
	before, after := readings[0], readings[1]
	return spent{wall: after.wall - before.wall, master: after.master - before.master, minions: after.minions - before.minions}, errors.Join(failures...)
}

// outcome is what every node must report.
type outcome struct {
	status  report.NodeStatus
	states  int
	returns func(id string) any // nil unless it is a call
}

// job runs a command that reports on all nodes, and checks each one's result.
func (c *cluster) job(want outcome, args ...string) (spent, error) {
	var out []byte
	var usage measure.Usage
	s, err := c.spend(func() (err error) {
		out, usage, err = c.kmaster(append(args, "-o", "json", "--wait", waitLimit.String())...)
		return err
	})
	if err != nil {
		return s, err
	}
	s.client = usage.CPU
	var got struct {
		Nodes map[string]struct {
			Status report.NodeStatus
			States []struct{}
			Return any
		}
	}
	if err := json.Unmarshal(out, &got); err != nil {
		return s, err
	}
	for i := range c.size() {
		if node := got.Nodes[nodeID(i)]; node.Status != want.status || len(node.States) != want.states {
			return s, fmt.Errorf("%s: %s is %q with %d states, want %q with %d", args[0], nodeID(i), node.Status, len(node.States), want.status, want.states)
		} else if want.returns != nil && node.Return != want.returns(nodeID(i)) {
			return s, fmt.Errorf("%s: %s has returned %q", args[0], nodeID(i), node.Return)
		}
	}
	return s, nil
}

func (c *cluster) size() (minions int) {
	for _, h := range c.hosts {
		minions += h.minions
	}
	return minions
}

func nodeID(i int) string { return fmt.Sprintf("node-%05d", i) }

// median takes each figure's own.
func median(runs []spent) spent {
	of := func(figure func(spent) time.Duration) time.Duration {
		var values []time.Duration
		for _, s := range runs {
			values = append(values, figure(s))
		}
		return measure.Median(values)
	}
	return spent{
		wall: of(func(s spent) time.Duration { return s.wall }), master: of(func(s spent) time.Duration { return s.master }),
		minions: of(func(s spent) time.Duration { return s.minions }), client: of(func(s spent) time.Duration { return s.client }),
	}
}

// perMinion writes the CPU times for a table.
func (s spent) perMinion(minions int) string {
	text := fmt.Sprintf("master %.3f ms, minion %.3f ms", each(s.master, minions), each(s.minions, minions))
	if s.client > 0 {
		text += fmt.Sprintf(", command line %.3f ms", each(s.client, minions))
	}
	return text
}
