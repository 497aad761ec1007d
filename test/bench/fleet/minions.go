package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"

	"kmaster/minion"
)

// perHost keeps a process within its limits of open files and threads, even when all its minions write at once.
const perHost = 1250

// shares calls start for each process's part of a fleet.
func shares(minions int, start func(first, count int) error) error {
	for first := 0; first < minions; first += perHost {
		if err := start(first, min(perHost, minions-first)); err != nil {
			return err
		}
	}
	return nil
}

// enrolHosted starts a fleet in a few processes. It returns when all have connected.
func (c *cluster) enrolHosted(minions, atOnce int) error {
	token, err := c.token(minions)
	if err != nil {
		return err
	}
	return shares(minions, func(first, count int) error {
		err := c.addHost(self("host-minions", c.address, token, c.dir, strconv.Itoa(first), strconv.Itoa(count), strconv.Itoa(atOnce)), count)
		if err == nil {
			_, err = c.hosts[len(c.hosts)-1].take("connected", count)
		}
		return err
	})
}

// enrolProcesses starts each minion as a kminion process with the default settings.
func (c *cluster) enrolProcesses(minions int) error {
	token, err := c.token(minions)
	if err != nil {
		return err
	}
	for i := range minions {
		cmd := exec.Command(filepath.Join(c.bin, "kminion"), "run", "--master", c.address, "--token", token,
			"--id", nodeID(i), "--data-dir", c.path("data", nodeID(i)), "--log-format", "json")
		if err := c.addHost(cmd, 1); err != nil {
			return err
		}
	}
	return c.awaitMinions()
}

func (c *cluster) addHost(cmd *exec.Cmd, minions int) error {
	p, err := c.start(cmd)
	if err == nil {
		c.hosts = append(c.hosts, host{p, minions})
	}
	return err
}

// hostMinions runs the real daemon many times over, until one fails.
func hostMinions(args []string) error {
	address, token, dir := args[0], args[1], args[2]
	atOnce, err := strconv.Atoi(args[5])
	if err != nil {
		return err
	}
	lines, joining := slog.NewJSONHandler(os.Stderr, nil), make(chan struct{}, atOnce)
	return forShare(args[3], args[4], func(id string) error {
		joining <- struct{}{}
		log := slog.New(onConnect{lines, sync.OnceFunc(func() { <-joining })})
		root := filepath.Join(dir, "roots", id)
		if err := os.MkdirAll(root, 0o755); err != nil {
			return err
		}
		daemon := minion.Daemon{Masters: []string{address}, Token: token, ID: id, DataDir: filepath.Join(dir, "data", id), Root: root, Log: log}
		return daemon.Run(context.Background())
	})
}

// onConnect is a log that also acts when its minion connects.
type onConnect struct {
	slog.Handler
	act func()
}

func (o onConnect) Handle(ctx context.Context, record slog.Record) error {
	if record.Message == "connected" {
		o.act()
	}
	return o.Handler.Handle(ctx, record)
}

// forShare runs a function for each node of a share, and returns when the first ends.
func forShare(firstText, countText string, run func(id string) error) error {
	var first, count int
	if _, err := fmt.Sscan(firstText+" "+countText, &first, &count); err != nil {
		return err
	}
	ended := make(chan error)
	for i := range count {
		go func() { ended <- fmt.Errorf("%s has stopped: %w", nodeID(first+i), run(nodeID(first+i))) }()
	}
	return <-ended
}
