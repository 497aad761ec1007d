package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"kmaster/test/bench/internal/measure"
)

// runIsolated measures a command in namespaces of its own, where it sees no other process and has only loopback:
// peers look up host names and probe for clouds. The clock runs inside, so that nobody pays for the set-up.
func runIsolated(command, environment []string) (usage measure.Usage, _ error) {
	var answer bytes.Buffer
	cmd := exec.Command("/proc/self/exe", append([]string{"isolated"}, command...)...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "LANG=C.UTF-8"}, environment...)
	cmd.Stdout = &answer
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS,
		Unshareflags: unix.CLONE_NEWNS,
		UidMappings:  []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings:  []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if _, err := measure.Run(cmd); err != nil {
		return usage, err
	}
	return usage, json.Unmarshal(answer.Bytes(), &usage)
}

// runInside is the first process of those namespaces. It prints what the command cost.
func runInside(command []string) error {
	if err := errors.Join(unix.Mount("proc", "/proc", "proc", 0, ""), unix.Sethostname([]byte("localhost")), raiseLoopback()); err != nil {
		return fmt.Errorf("setting up the namespaces: %w", err)
	}
	unix.Sync() // or a contender that syncs would pay for the writes of the one before
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", os.Stderr, os.Stderr
	usage, err := measure.Run(cmd)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(usage)
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
