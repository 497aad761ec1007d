package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"kmaster/test/bench/internal/measure"
)

var errSaltStuck = errors.New("a job of Salt's did not end")

func hasSalt() bool {
	for _, program := range []string{"salt", "salt-master", "salt-minion"} {
		if _, err := exec.LookPath(program); err != nil {
			return false
		}
	}
	return true
}

// startSalt starts Salt's master and minions in namespaces of their own, where they reach nothing but each other and
// end with their first process. It returns a function that times one apply with nothing to do.
func (c *cluster) startSalt(states string, minions int) (apply func() (time.Duration, error), err error) {
	namespaces := []string{"--user", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"}
	p, err := c.start(exec.Command("unshare", append(namespaces, self("host-salt", c.path("salt"), states, strconv.Itoa(minions)).Args...)...))
	if err != nil {
		return nil, err
	}
	apply = func() (time.Duration, error) {
		if _, err := fmt.Fprintln(p.input); err != nil {
			return 0, err
		}
		applied, err := p.take("applied", 1)
		return applied.Took, err
	}
	_, err = p.take("ready", 1)
	return apply, err
}

// saltFleet is Salt, as seen from inside its namespaces.
type saltFleet struct {
	dir     string
	minions int
}

// hostSalt applies once for each line of its input.
func hostSalt(args []string) (err error) {
	s, log := saltFleet{dir: args[0]}, slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if s.minions, err = strconv.Atoi(args[2]); err != nil {
		return err
	}
	if _, err := measure.Run(exec.Command("ip", "link", "set", "lo", "up")); err != nil {
		return err
	}
	err = s.start("salt-master", "master", "master", fmt.Sprintf("interface: 127.0.0.1\nauto_accept: true\nfile_roots: {base: [%q]}\n", args[1]))
	for i := 0; i < s.minions && err == nil; i++ {
		err = s.start("salt-minion", nodeID(i), "minion", "master: 127.0.0.1\nacceptance_wait_time: 2\nid: "+nodeID(i)+"\n")
	}
	if err != nil {
		return err
	}
	for began := time.Now(); s.awaitMinions() != nil; {
		if time.Since(began) > waitLimit/2 {
			return s.awaitMinions()
		}
	}
	if _, err := s.apply(true); err != nil {
		return err
	}
	log.Info("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		took, err := s.apply(false)
		if err != nil {
			return err
		}
		log.Info("applied", "took", took)
	}
	return nil
}

func (s saltFleet) start(program, name, file, settings string) error {
	dir := filepath.Join(s.dir, name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A socket's path may have only 107 bytes.
	settings += fmt.Sprintf("root_dir: %q\nsock_dir: /s\nuser: root\nenable_fqdns_grains: false\nenable_gpu_grains: false\nmetadata_server_grains: false\n", dir)
	if err := os.WriteFile(filepath.Join(dir, file), []byte(settings), 0o600); err != nil {
		return err
	}
	return exec.Command(program, "--config-dir", dir).Start()
}

// call runs a function on all minions, and decodes their answers.
func call[T any](s saltFleet, timeout time.Duration, args ...string) (answers map[string]T, took time.Duration, err error) {
	var out bytes.Buffer
	flags := []string{"--config-dir", filepath.Join(s.dir, "master"), "--timeout", fmt.Sprint(timeout.Seconds()), "--out", "json", "*"}
	limit := time.Duration(max(s.minions, 10)) * 7 * time.Second // about five times what an apply takes
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "salt", append(flags, args...)...)
	cmd.Stdout, cmd.WaitDelay = &out, time.Second
	usage, err := measure.Run(cmd)
	if ctx.Err() != nil {
		return nil, 0, fmt.Errorf("%w in %v", errSaltStuck, limit)
	}
	for stream := json.NewDecoder(bytes.NewReader(out.Bytes())); err == nil && stream.More(); {
		err = stream.Decode(&answers)
	}
	if err != nil || len(answers) != s.minions {
		return nil, 0, errors.Join(err, fmt.Errorf("%d of Salt's %d minions have answered: %.300q", len(answers), s.minions, &out))
	}
	return answers, usage.Wall, nil
}

func (s saltFleet) awaitMinions() error {
	_, _, err := call[bool](s, 5*time.Second, "test.ping")
	return err
}

func (s saltFleet) apply(mayChange bool) (time.Duration, error) {
	type state struct {
		Result  bool
		Changes map[string]any
	}
	answers, took, err := call[map[string]state](s, waitLimit, "state.apply", "bench")
	if errors.Is(err, errSaltStuck) { // it happens now and then, and says nothing of Salt's speed
		progress(err.Error() + ", so that turn is repeated")
		answers, took, err = call[map[string]state](s, waitLimit, "state.apply", "bench")
	}
	for id, states := range answers {
		for name, got := range states {
			if !got.Result || len(got.Changes) > 0 && !mayChange {
				return 0, fmt.Errorf("in Salt, %s on %s has the result %v and the changes %v", name, id, got.Result, got.Changes)
			}
		}
	}
	return took, err
}
