package systemd

import (
	"os"
	"strings"
	"testing"

	"kmaster/minion/store"
)

func TestTheDaemonsUnitComesFromItsCgroup(t *testing.T) {
	for cgroups, want := range map[string]string{
		"0::/system.slice/kminion.service\n":                                                 "kminion.service",
		"0::/system.slice/system-agent.slice/agent@a.service/payload\n":                      "agent@a.service",
		"4:memory:/system.slice/x.service\n1:name=systemd:/system.slice/k.service\n0::/\n":   "k.service",
		"0::/machine.slice/systemd-nspawn@n.service/payload/system.slice/kminion.service\n":  "kminion.service",
		"0::/system.slice/containerd.service/docker-1.scope\n":                               "",
		"0::/user.slice/user-0.slice/session-1.scope\n":                                      "",
		"0::/user.slice/user-1000.slice/user@1000.service/app.slice/kminion.service\n0::/\n": "",
		"": "",
	} {
		if got := unitOf(cgroups); got != want {
			t.Errorf("%q gives %q, want %q", cgroups, got, want)
		}
	}
}

func TestOnlyAPlainRestartOrStopOfTheDaemonIsRecognised(t *testing.T) {
	self := &Self{unit: "kminion.service"}
	for command, want := range map[string]Job{
		"systemctl restart kminion":                                     Restart,
		" /usr/bin/systemctl  --no-block try-restart kminion.service\n": Restart,
		"systemctl daemon-reload && systemctl restart kminion":          Restart,
		"systemctl daemon-reload\nsystemctl restart kminion\n":          Restart,
		"sudo service kminion stop":                                     Stop,
		"systemctl stop kminion --no-block":                             Stop,
		"systemctl restart kminion2":                                    "",
		"systemctl restart kminion nginx":                               "",
		"systemctl restart\nkminion":                                    "",
		"systemctl restart kminion && touch /done":                      "",
		"ssh other systemctl restart kminion":                           "",
		"systemctl status kminion":                                      "",
	} {
		if got, ok := self.JobOf(command); got != want || ok != (want != "") {
			t.Errorf("%q gives %q, want %q", command, got, want)
		}
	}
}

func recorded(t *testing.T, record string) *Self {
	self := &Self{"kminion.service", store.RecordIn[pendingJob](store.Dir(t.TempDir()), store.PendingRestart)}
	if err := os.WriteFile(self.file.Path, []byte(record), 0o600); err != nil {
		t.Fatal(err)
	}
	return self
}

func TestTheFirstFormatOfAPendingRestartIsRead(t *testing.T) {
	if job, err := recorded(t, `{"version":1,"job":"restart"}`).read(); job != Restart || err != nil {
		t.Errorf("got %q and %v", job, err)
	}
}

func TestANewerRecordOfAPendingRestartIsLeftAlone(t *testing.T) {
	const record = `{"version":2,"job":["restart"]}`
	self := recorded(t, record)
	for _, err := range []error{self.RunPending(t.Context()), self.Postpone(t.Context(), Stop)} {
		if err == nil || !strings.Contains(err.Error(), "has version 2, and this kminion reads version 1: upgrade kminion") {
			t.Errorf("got %v", err)
		}
	}
	if got, err := os.ReadFile(self.file.Path); string(got) != record {
		t.Errorf("the record is now %q (%v)", got, err)
	}
}
