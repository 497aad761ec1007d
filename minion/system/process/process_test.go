package process

import (
	"os"
	"os/user"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
)

func TestOutputThatIsStillInThePipeWhenTheWaitEndsIsKept(t *testing.T) {
	for range 100 {
		c, err := newCapture()
		if err != nil {
			t.Fatal(err)
		}
		raw, err := c.writer.SyscallConn()
		var held int // as by a daemon that the command has left
		if err != nil || raw.Control(func(fd uintptr) { held, err = syscall.Dup(int(fd)) }) != nil || err != nil {
			t.Fatal(err)
		}
		if _, err := c.writer.WriteString("last words"); err != nil {
			t.Fatal(err)
		}
		got := c.finish(0)
		if _, err := syscall.Write(held, []byte("more")); got != "last words" || err != nil {
			t.Fatalf("kept %q; the daemon's write: %v", got, err)
		}
		syscall.Close(held)
	}
}

func TestLongOutputIsCutAndNotTakenForWhole(t *testing.T) {
	result, err := Run(t.Context(), Command{Argv: []string{"head", "-c", "2000000", "/dev/zero"}})
	if _, refusal := result.Whole("head"); err != nil || refusal == nil || len(result.Stdout) != MaxOutput+len(CutMark) {
		t.Errorf("%d bytes, %v, %v", len(result.Stdout), err, refusal)
	}
}

func TestNoCommandSeesTheMinionsSettingsEvenIfThereAreNoOthers(t *testing.T) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		t.Setenv(name, "") // to have it restored
		os.Unsetenv(name)
	}
	t.Setenv("KMINION_TOKEN", "secret")
	own, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	// A service of systemd has no HOME, which git and others need.
	for clean, want := range map[bool]string{false: "HOME=" + own.HomeDir + "\n", true: ""} {
		if result, err := Run(t.Context(), Command{Argv: []string{"env"}, CleanEnv: clean}); err != nil || result.Stdout != want {
			t.Errorf("%q, %v", result.Stdout, err)
		}
	}
}

func TestAUserFromADirectoryIsFound(t *testing.T) {
	bin := t.TempDir()
	for name, script := range map[string]string{
		"id": "echo 7001 7002",
		"getent": `case $3 in
			remote) echo remote:*:7000:7001::/home/remote:/bin/sh;;
			garbled) echo garbled:*:x:7001::/:/bin/sh;;
			team) echo team:*:7002:remote;;
			*) exit 2;;
		esac`,
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	who, err := lookupIdentity(t.Context(), "remote", "team")
	want := &syscall.Credential{Uid: 7000, Gid: 7002, Groups: []uint32{7001, 7002}}
	if err != nil || !reflect.DeepEqual(who.credential, want) || who.env()[0] != "HOME=/home/remote" {
		t.Errorf("%+v, %q, %v", who.credential, who.env(), err)
	}
	if _, groups, err := lookupUser(t.Context(), "root"); err != nil || strings.Join(groups, " ") != "7001 7002" {
		t.Errorf("a local user has the groups %q, %v", groups, err)
	}
	for _, name := range []string{"garbled", "absent"} {
		if _, err := lookupIdentity(t.Context(), name, ""); err == nil {
			t.Errorf("%s was found", name)
		}
	}
}
