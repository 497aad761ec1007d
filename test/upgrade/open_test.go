package upgrade

import (
	"fmt"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/minion/store/journal"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestEveryFixtureOpens(t *testing.T) {
	t.Parallel()
	for _, name := range committed(t) {
		files := load(t, name)
		for part, open := range map[string]func(site, notes){"cluster": openCluster, "backup": openBackup, "offline": openOffline, "resealed": openResealed} {
			t.Run(path.Base(name)+"/"+part, func(t *testing.T) {
				t.Parallel()
				open(openCopy(t, files))
			})
		}
	}
}

func openCluster(s site, made notes) {
	s.startMaster("master")
	s.expectAnswers(made, "online")
	if feed := s.kmaster("events", "-o", "json").Expect(0).Stdout; !strings.HasPrefix(feed, s.Read(eventsFile)) {
		s.t.Errorf("the feed has lost events:\n%s", feed)
	}
	s.startAs("alice", "whoami").Wait().Expect(0, "alice", "role:web")
	s.startMinion("w3", "--token", s.Read("token")).Await("connected")
	s.startMinion("w1", "--drift", "repair")
	s.startMinion("w2")

	// w1 delivers its result, and undoes the job from its record.
	var shown harness.Report
	must.Eventually(s.t, "the open job is rolled back", func() bool {
		s.kmaster("jobs", "show", made.OpenJob, "-o", "json").Expect(0).Decode(&shown)
		return shown.Nodes["w1"].Status == report.NodeRolledBack
	})
	s.kmaster("jobs", "show", made.OpenJob).Expect(0, "migration failed")
	s.expectFile("host/app.conf", "release 2, "+password+"\n")

	// Each node checks against its desired state, from its own cache. w1's failed job still holds its repair.
	s.Write("staged/etc/db.conf", "edited\n")
	must.Eventually(s.t, "both nodes report drift", func() bool {
		var drift client.FleetDrift
		s.kmaster("drift", "-o", "json").Decode(&drift)
		return strings.HasPrefix(drift.Nodes["w1"].Held, "job ") && strings.Contains(fmt.Sprint(drift.Nodes["w2"].States), "+medium")
	})
	s.Write("staged/etc/db.conf", "medium\n")

	s.apply("--plan", "plan.json").Expect(0).Report("w2=changed")
	s.expectFile("staged/etc/replica.conf", "planned\n")

	// The secret, the CA and the shared key are as they were, so only the pending reaction runs. The ledger knows the orphan.
	must.Succeed(s.t, os.Remove(s.Path("host/broken")))
	var changed []string
	for _, state := range s.apply("--target", "w1", "--set", "release=2", "--prune").Expect(0).Report("w1=changed").Nodes["w1"].States {
		if state.Status != report.OK {
			changed = append(changed, path.Base(state.ID))
		}
	}
	if want := []string{"reload", "first.conf"}; !slices.Equal(changed, want) {
		s.t.Errorf("the apply changed %q, want %q", changed, want)
	}
	s.expectFile("host/reloads", "reloaded\nreloaded\n")
	s.expectFile("host/first.conf", "")
}

// openResealed has all that the fixture has sealed opened for a rotation, and then read by a master that lacks the old key.
func openResealed(s site, made notes) {
	master, old := s.startMaster("master"), s.Read("master/seal.key")
	s.kmaster("keys", "rotate", "seal").Expect(0)
	master.Kill()
	must.Equal(s.t, "the old key is kept", strings.Contains(s.Read("master/seal.key"), old), false)
	s.startMaster("master")
	s.expectAnswers(made, "online")
	s.kmaster("keys", "rotate", "seal").Expect(0)
}

func openBackup(s site, made notes) {
	s.Run("kmaster", "restore", "backup.age", "--identity", "backup.key", "--data-dir", "restored").Expect(0, "2 nodes", "1 of them cancelled")
	s.startMaster("restored")
	if s.Exists(eventsFile) { // a restore stops every trigger
		s.kmaster("triggers", "resume", "on-release").Expect(0)
	}
	s.expectAnswers(made, "online", "last_apply")
	s.startMinion("w2")
	s.apply("--plan", "plan.json").Expect(0).Report("w2=changed")
	s.expectFile("staged/etc/replica.conf", "planned\n")
}

func openOffline(s site, _ notes) {
	if s.Exists(rebootJournal) {
		must.Equal(s.t, "the boot of the pending reboot", must.Get(journal.Read(s.Path(rebootJournal))).BootOf(rebootReactor), "first")
	}
	if s.Exists(customGrainsDir) {
		must.Equal(s.t, "the custom grain", fmt.Sprint(must.Get(s.grainFiles().Kept()).Get("rack")), "r7")
	}
	s.Run("kminion", "apply", "zone", "--data-dir", "local").Expect(0)
	s.expectFile("host/zone", "serial 4000000002\n")

	for _, part := range []string{"states", "pillar"} {
		must.Succeed(s.t, os.CopyFS(s.Path("before/"+part), os.DirFS(s.Path(part))))
	}
	s.Write("before/top.sls.yaml", s.Read("top.sls.yaml"))
	s.Write("pillar/site.sls", strings.Replace(s.Read("pillar/site.sls"), "small", "large", 1))
	s.Run("kmaster", "diff", "./before", "--inventory", "inventory.json").Expect(0, "/etc/db.conf", "+large", "w2")
}

func (s site) expectFile(name, want string) {
	s.t.Helper()
	if got := s.Read(name); got != want {
		s.t.Errorf("%s holds %q, want %q", name, got, want)
	}
}

// expectAnswers asks what was asked when the fixture was made. Only the named fields may have changed.
func (s site) expectAnswers(made notes, changing ...string) {
	s.t.Helper()
	for _, then := range made.Answers {
		if loss := lost(then.Output, s.ask(then.Args...), changing); loss != "" {
			s.t.Errorf("kmaster %s: %s", strings.Join(then.Args, " "), loss)
		}
	}
}

// lost names a part of an old answer that a new one lacks. The new one may add fields, and items at the end of a list.
func lost(then, now any, changing []string) string {
	switch then := then.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for key, was := range then {
			if loss := lost(was, fields[key], changing); loss != "" && !slices.Contains(changing, key) {
				return "." + key + loss
			}
		}
		return ""
	case []any:
		if items, isList := now.([]any); isList && len(items) >= len(then) {
			for i, was := range then {
				if loss := lost(was, items[i], changing); loss != "" {
					return fmt.Sprintf("[%d]%s", i, loss)
				}
			}
			return ""
		}
	}
	if reflect.DeepEqual(then, now) {
		return ""
	}
	return fmt.Sprintf(" was %v, and is %v", then, now)
}
