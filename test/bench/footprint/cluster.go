package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/api/client"
	"kmaster/test/bench/internal/measure"
)

// cluster is a master and its minions as processes. All reach the master through a relay, and minions are staged.
type cluster struct {
	*client.Client
	bin, dir string
	relay    *relay
	metrics  string // the master's address for them
	master   *exec.Cmd
	minions  []*exec.Cmd
}

// withCluster starts a cluster with the given flags of `kmaster serve`, uses it, and leaves nothing of it.
func (b bench) withCluster(ctx context.Context, minions int, flags []string, use func(*cluster) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c := &cluster{bin: b.bin}
	if c.dir, err = os.MkdirTemp(b.scratch, ""); err != nil {
		return err
	}
	defer c.close()
	if err := c.startMaster(ctx, flags); err != nil {
		return err
	}
	if err := c.startMinions(ctx, minions); err != nil {
		return err
	}
	return use(c)
}

func (c *cluster) close() {
	if c.Client != nil {
		c.Close()
	}
	for _, daemon := range append(c.minions, c.master) {
		kill(daemon)
	}
	if c.relay != nil {
		c.relay.Close()
	}
	os.RemoveAll(c.dir)
}

func kill(daemon *exec.Cmd) {
	if daemon != nil && daemon.Process != nil {
		_ = daemon.Process.Kill() // it may have ended already
		_ = daemon.Wait()
	}
}

func (c *cluster) path(parts ...string) string { return filepath.Join(c.dir, filepath.Join(parts...)) }

func nodeID(i int) string { return fmt.Sprint("node", i) }

// command leaves out the caller's environment, whose settings could name a real master or tune the Go runtime.
func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(c.bin, program), args...)
	cmd.Dir, cmd.Env = c.dir, []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (c *cluster) daemon(ctx context.Context, program string, args ...string) (*exec.Cmd, error) {
	cmd := c.command(ctx, program, append(args, "--log-level", "error")...)
	cmd.Stderr = os.Stderr
	return cmd, cmd.Start()
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (c *cluster) startMaster(ctx context.Context, flags []string) error {
	address, err := freeAddress()
	if err != nil {
		return err
	}
	if c.relay, err = newRelay(address); err != nil {
		return err
	}
	if c.metrics, err = freeAddress(); err != nil {
		return err
	}
	args := []string{"serve", "--data-dir", "master", "--listen", address, "--advertise", c.relay.Addr().String(), "--metrics-listen", c.metrics}
	if c.master, err = c.daemon(ctx, "kmaster", append(args, flags...)...); err != nil {
		return err
	}
	var settings []byte
	if err := await(ctx, "the master serves", func() (bool, error) {
		settings, _ = os.ReadFile(c.path("master/admin.yaml")) // it is not there at first
		return settings != nil, nil
	}); err != nil {
		return err
	}
	var admin struct{ CA, Cert, Key string }
	if err := yaml.Unmarshal(settings, &admin); err != nil {
		return err
	}
	c.Client, err = client.New(client.Config{Master: []string{address}, CA: admin.CA, Cert: admin.Cert, Key: admin.Key, Wait: time.Minute})
	return err
}

func (c *cluster) kmaster(ctx context.Context, args ...string) *exec.Cmd {
	return c.command(ctx, "kmaster", append(args, "--config", "master/admin.yaml", "--master", c.relay.Addr().String())...)
}

func (c *cluster) startMinions(ctx context.Context, count int) error {
	var token strings.Builder
	create := c.kmaster(ctx, "token", "create", "--uses", strconv.Itoa(count))
	create.Stdout = &token
	if _, err := measure.Run(create); err != nil {
		return err
	}
	for i := range count {
		id := nodeID(i)
		if err := os.MkdirAll(c.path(id, "root"), 0o755); err != nil {
			return err
		}
		minion, err := c.daemon(ctx, "kminion", "run", "--master", c.relay.Addr().String(), "--token", strings.TrimSpace(token.String()),
			"--id", id, "--data-dir", c.path(id, "data"), "--root", c.path(id, "root"))
		if err != nil {
			return err
		}
		c.minions = append(c.minions, minion)
	}
	return c.awaitOnline(ctx, count)
}

func (c *cluster) awaitOnline(ctx context.Context, count int) error {
	return await(ctx, fmt.Sprint(count, " nodes are online"), func() (bool, error) {
		nodes, err := c.Nodes(ctx, "")
		return len(slices.DeleteFunc(nodes, func(node client.Node) bool { return !node.Online })) == count, err
	})
}

// awaitChecked waits for the drift check that follows an apply.
func (c *cluster) awaitChecked(ctx context.Context) error {
	return await(ctx, "no node has drift", func() (bool, error) {
		fleet, err := c.Drift(ctx, "")
		for _, node := range fleet.Nodes {
			if node.Status != client.DriftNone {
				return false, nil
			}
		}
		return true, err
	})
}

func await(ctx context.Context, what string, holds func() (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	for {
		if ok, err := holds(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting until %s: %w", what, ctx.Err())
		case <-time.After(20 * time.Millisecond):
		}
	}
}
