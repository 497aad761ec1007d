package pkg

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"testing"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

func TestDpkgsDatabaseIsRead(t *testing.T) {
	entry := func(name, architecture, status string) string {
		return fmt.Sprintf("Package: %s\nStatus: %s\nArchitecture: %s\nVersion: 1:2\nDescription: x\n Version: 9\n\n", name, status, architecture)
	}
	inv := parseStatus(entry("lib", "i386", "hold ok installed") + entry("lib", "amd64", "deinstall ok config-files") +
		entry("cut", "all", "install ok installed") + entry("barred", "amd64", "hold ok not-installed") +
		"Provides: awk (= 1), editor\n" + entry("dpkg", "amd64", "install ok triggers-pending") +
		"\n\n" + entry("cut", "all", "install reinstreq half-installed"))
	want := map[string]record{
		"lib:i386": {version: "1:2", held: true}, "lib": {residue: true, residueOf: "1:2"}, "cut": {broken: "1:2"}, "barred": {held: true},
		"dpkg": {version: "1:2", provides: []string{"awk", "editor"}},
	}
	if !reflect.DeepEqual(inv.packages, want) || inv.key("lib:amd64") != "lib" || !inv.provided("editor") || inv.provided("lib") {
		t.Errorf("got %+v", inv)
	}
}

func TestAnUnreadableDatabaseIsNotAnEmptyOne(t *testing.T) {
	if _, err := (apt{}).installed(t.Context(), host.Blank().View()); err == nil || host.IsMissing(err) {
		t.Errorf("got %v", err)
	}
}

func TestAptsPolicyIsRead(t *testing.T) {
	got := parsePolicy(`bash:
  Installed: 5.2-1
  Candidate: 5.2-2
  Version table:
     5.3-1 -1
        100 http://example.net sid/main amd64 Packages
     5.2-2 500 (phased 10%)
        500 file:/repo ./ Packages
 *** 5.2-1 100
        100 /var/lib/dpkg/status
awk:
  Installed: (none)
  Candidate: (none)
  Version table:
`)
	if want := (map[string]offer{"bash": {"5.2-2", []string{"5.3-1", "5.2-2", "5.2-1"}}, "awk": {}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyAContendedLockIsRetried(t *testing.T) {
	for stderr, want := range map[string]bool{
		"E: Could not get lock /var/lib/dpkg/lock-frontend. It is held by process 7 (apt)\n":                               true,
		"dpkg: error: dpkg frontend lock was locked by another process with pid 7\n":                                       true,
		"dpkg: error: dpkg frontend lock was locked by /usr/bin/apt process with pid 7\n":                                  true,
		"E: Could not open lock file /var/lib/dpkg/lock-frontend - open (13: Permission denied)\nE: Unable to acquire the": false,
		"E: Could not get lock /var/lib/dpkg/lock-frontend.\nE: Sub-process /usr/bin/dpkg returned an error code (1)\n":    false,
		"E: Unable to locate package lock\n": false,
	} {
		if got := lockComplaint(process.Result{Code: 100, Stderr: stderr}); (got != "") != want {
			t.Errorf("%q: got %q", stderr, got)
		}
	}
}

func TestAPackageFileIsInspected(t *testing.T) {
	const control = "Package: tool\nVersion: 1:2-3\nArchitecture: amd64\n"
	var member bytes.Buffer
	archive := tar.NewWriter(&member)
	err := archive.WriteHeader(&tar.Header{Name: "./control", Size: int64(len(control))})
	_, writeErr := archive.Write([]byte(control))
	if err := errors.Join(err, writeErr, archive.Close()); err != nil {
		t.Fatal(err)
	}
	deb := fmt.Sprintf("!<arch>\n%-48s%-10d`\n2.0\n%-48s%-10d`\n%s", "debian-binary", 4, "control.tar", member.Len(), &member)
	if name, version, err := (apt{}).inspect(host.Text(deb)); name != "tool:amd64" || version != "1:2-3" || err != nil {
		t.Errorf("got %s %s, %v", name, version, err)
	}
	for _, damaged := range []string{"", "<html>", deb[:140], deb[:650]} {
		if name, _, err := (apt{}).inspect(host.Text(damaged)); err == nil {
			t.Errorf("%d bytes were read as %s", len(damaged), name)
		}
	}
}

func TestOddPackageNamesAreRefused(t *testing.T) {
	for name, want := range map[string]bool{
		"g++": true, "libc6:i386": true, "0ad": true, "R": true, "python3.11": true,
		"-y": false, "bash-": false, "bash:amd64-": false, "a b": false, "a=1": false, "./a.deb": false, "a*": false, "?installed": false, "": false,
	} {
		if validName.MatchString(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
}
