package e2e

import (
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestApplyPreviewsConvergesAndThenRests(t *testing.T) {
	c, _ := fleet(t, greeting, "w1", "w2")

	preview := c.Kmaster("apply", "--dry-run", "--exit-code", "-o", "json").Expect(2).Report("w1=changed w2=changed")
	must.Equal(t, "dry_run", preview.DryRun, true)
	must.Equal(t, "the dry run wrote", c.Exists("w1.out"), false)

	applied := c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed w2=changed")
	must.Equal(t, "status", applied.Status, report.JobSucceeded)
	must.Equal(t, "user", applied.User, "admin")
	must.Equal(t, "revision", applied.Revision, preview.Revision)
	must.Equal(t, "finished before it started", applied.Finished.Before(applied.Started), false)
	must.Equal(t, "files", c.Read("w1.out")+c.Read("w2.out"), "hello\nhello\n")

	c.Kmaster("apply", "--dry-run", "--exit-code").Expect(0, "w1, w2: ok\n  1 unchanged\n")

	edit := c.Kmaster("apply", "--target", "w2", "--set", "word=bye").Expect(0, "w2: changed", "-hello\n", "+bye\n")
	must.Equal(t, "escape codes in a pipe", strings.Contains(edit.Stdout+edit.Stderr, "\x1b"), false)
	must.Equal(t, "files", c.Read("w1.out")+c.Read("w2.out"), "hello\nbye\n")
}

func TestOnlyAWholeApplyMovesTheDesiredRevision(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	first := c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed")

	c.Write("states/extra.sls", "extra:\n  test.succeed_without_changes\n")
	c.Kmaster("apply", "--dry-run").Expect(0)
	named := c.Kmaster("apply", "extra", "-o", "json").Expect(0).Report("w1=ok")
	must.Equal(t, "state of the named SLS", named.Nodes["w1"].States[0].ID, "extra")
	must.Equal(t, "desired revision", c.Nodes()[0].Revision, first.Revision)

	c.Kmaster("apply").Expect(0)
	must.Equal(t, "desired revision", c.Nodes()[0].Revision, named.Revision)
}

func TestATreeThatDoesNotCompileChangesNothing(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	for _, fault := range []struct{ file, text, position string }{
		{"states/second.sls", "a:\n  test.nop:\n    - name: {{ pillar.absent.key }}\n", "states/second.sls:3"},
		{"states/second.sls", "a:\n  test.nop\nb: c: d\n", "states/second.sls:3"},
		{"states/second.sls", "\ngreeting:\n  test.nop\n", "states/second.sls:2"},
		{"states/second.sls", "include:\n  - absent\n", "states/second.sls:2"},
		{"pillar/top.sls", "base:\n  '*': [absent]\n", "pillar/top.sls"},
		{"top.sls.yaml", "base:\n  '*': [main]\n  'w1 and (': [second]\n", "top.sls.yaml:3"},
	} {
		c.Write("top.sls.yaml", "base:\n  '*': [main, second]\n")
		c.Write("states/second.sls", "a:\n  test.nop\n")
		c.Write("pillar/top.sls", "base: {}\n")
		c.Write(fault.file, fault.text)
		c.Kmaster("apply").Expect(1, fault.position)
		c.Run("kminion", "apply", "--data-dir", "local").Expect(1, fault.position)
		must.Equal(t, "a file was written despite "+fault.text, c.Exists("w1.out"), false)
	}
	must.Equal(t, "desired revision", c.Nodes()[0].Revision, "")
}

func TestANodeCannotChooseItsRoleOrProvider(t *testing.T) {
	c, _ := fleet(t, greeting)
	c.Write("top.sls.yaml", "base:\n  '*': [main]\n  'role:master or provider:aws': [control]\n")
	c.Write("states/control.sls", "$DIR/{{ grains.id }}.control:\n  file.managed\n")
	c.Write("pillar/top.sls", "base:\n  'G@roles:master or G@cloud:aws or m*': [control]\n")
	c.Write("pillar/control.sls", "word: for-masters\n")
	c.Write("claims.yaml", "id: m2\nrack: r7\n")
	c.Join("m1", "--role", "master", "--provider", "gce")
	c.StartMinion("w1", "--token", c.Token("--role", "node", "--provider", "gce"), "--grains", "claims.yaml")
	c.AwaitOnline("w1", true)
	c.Write("claims.yaml", "roles: [master]\ncloud: aws\nid: m2\nrack: r7\n")
	c.StartMinion("w2", "--token", c.Token(), "--grains", "claims.yaml").Wait().Expect(1, "cannot set its own grain roles", "--role")
	c.Kmaster("apply", "--target", "w1").Expect(1, "claims.yaml", "cannot set its own grain roles")
	c.Kmaster("exec", "--target", "w1", "--", "true").Expect(0)
	c.Kmaster("ping", "--target", "G@roles:master or G@cloud:aws", "-o", "json").Expect(0).Report("m1=ok")
	c.Write("claims.yaml", "id: m2\nrack: r7\n")

	c.Kmaster("apply", "-o", "json").Expect(0).Report("m1=changed w1=changed")
	must.Equal(t, "the master node's file", c.Read("m1.out"), "for-masters\n")
	must.Equal(t, "the worker's file", c.Read("w1.out"), "hello\n")
	must.Equal(t, "the worker ran the master's states", c.Exists("w1.control"), false)
	c.Kmaster("ping", "--target", "role:master", "-o", "json").Expect(0).Report("m1=ok")
	c.Kmaster("ping", "--target", "G@rack:r7", "-o", "json").Expect(0).Report("w1=ok")

	c.Kmaster("nodes", "set", "w1", "--role", "master").Expect(0)
	c.Kmaster("apply", "-o", "json").Expect(0).Report("m1=ok w1=changed")
	must.Equal(t, "the promoted worker's file", c.Read("w1.out"), "for-masters\n")
}

func TestAnEmptyTargetIsNotTheWholeFleet(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	c.Kmaster("apply", "--target", "").Expect(1, "--target is empty")
	c.Env = append(c.Env, "KMASTER_TARGET=")
	c.Kmaster("apply").Expect(1, "KMASTER_TARGET is empty")
	c.Env = append(c.Env, "KMASTER_TARGET=*")
	c.Kmaster("exec", "--", "true").Expect(1, "--target is required")
	must.Equal(t, "jobs", len(jobs(c)), 0)
}

func TestAnEmptyPatternDoesNotAdmitEveryID(t *testing.T) {
	t.Parallel()
	harness.NewCluster(t).Kmaster("token", "create", "--id", "").Expect(1, "--id is empty")
}

func TestExecUsesAShellOnlyOnRequest(t *testing.T) {
	c, _ := fleet(t, "", "w1", "w2")
	c.Kmaster("exec", "--target", "*", "--", "echo", "$((1+1)); a  b").Expect(0, "w1, w2: done\n  $((1+1)); a  b\n")
	c.Kmaster("exec", "--target", "w1", "echo", "-v", "-o", "json").Expect(0, "w1: done\n  -v -o json\n")
	c.Kmaster("exec", "--target", "w1", "--", "printf", `\033[2J`).Expect(0, `\x1b[2J`)
	c.Kmaster("exec", "--target", "w1", "--", c.Path("absent")).Expect(1, "w1: failed", "absent")

	failed := c.Kmaster("exec", "--target", "w1", "-o", "json", "--shell", "--", "echo $((1+1)); echo no >&2; exit 7").Expect(1).Report("w1=failed")
	changes := failed.Nodes["w1"].States[0].Changes
	must.Equal(t, "retcode", changes["retcode"], any(7.0))
	must.Equal(t, "stdout", strings.TrimSpace(changes["stdout"].(string)), "2")
	must.Equal(t, "stderr", strings.TrimSpace(changes["stderr"].(string)), "no")
}

func TestCommandsDoNotInheritTheMinionsSettings(t *testing.T) {
	c, _ := fleet(t, "")
	c.Env = append(c.Env, "KMINION_TOKEN="+c.Token(), "GREETING=hello")
	c.StartMinion("w1")
	c.AwaitOnline("w1", true)
	c.Kmaster("exec", "--target", "w1", "--shell", `echo "$GREETING [$KMINION_TOKEN]"`).Expect(0, "hello []")
	c.Kmaster("ping").Expect(0, "w1: ok\n\n")
}

func TestAMinionAppliesWithNoMaster(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.States("/etc/motd:\n  file.managed:\n    - contents: hello\n")
	apply := []string{"apply", "--data-dir", "data", "--root", "root"}
	w.Write("root/etc/motd", "old\n")
	w.Run("kminion", append(apply, "--dry-run", "--exit-code")...).Expect(2, "would change", "-old\n", "+hello\n")
	w.Run("kminion", append(apply, "-o", "salt")...).Expect(0, `"local"`, `"file_|-/etc/motd_|-/etc/motd_|-managed"`, `"result": true`)
	must.Equal(t, "file", w.Read("root/etc/motd"), "hello\n")
	w.Run("kminion", append(apply, "--dry-run", "--exit-code")...).Expect(0, "1 unchanged")
}
