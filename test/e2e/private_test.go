package e2e

import (
	"encoding/base64"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func withheld(t *testing.T, result harness.Result, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if strings.Contains(result.Stdout+result.Stderr, text) {
			t.Errorf("%q is shown in:\n%s%s", text, result.Stdout, result.Stderr)
		}
	}
}

func TestAPrivateFilesTextIsOnlyForRoot(t *testing.T) {
	const conf = "conf: {file.managed: [name: $DIR/conf, mode: '0600', contents: WORD]}\n"
	c, _ := fleet(t, strings.Replace(conf, "WORD", "quokka", 1), "w")
	c.Kmaster("users", "add", "eye", "--role", "viewer").Expect(0)
	c.Kmaster("users", "add", "few", "--role", "operator", "--target", "w").Expect(0)
	c.Kmaster("users", "add", "all", "--role", "operator").Expect(0)
	c.Kmaster("apply").Expect(0)
	c.States(strings.Replace(conf, "WORD", "walrus", 1))
	job := c.Kmaster("apply", "-o", "json").Expect(0, "+walrus").Report("w=changed").ID

	const count = "private: 1 line added, 1 removed"
	for _, command := range []string{"show", "watch"} {
		for _, format := range []string{"text", "json", "salt"} {
			as(c, "all", "jobs", command, job, "-o", format).Expect(0, "-quokka", "+walrus")
			withheld(t, as(c, "eye", "jobs", command, job, "-o", format).Expect(0, count), "quokka", "walrus")
		}
	}
	for _, format := range []string{"markdown", "html", "junit"} {
		withheld(t, c.Kmaster("jobs", "show", job, "-o", format).Expect(0, count), "quokka", "walrus")
	}

	c.Write("conf", "typed\n")
	awaitDrift(t, c, "-typed")
	for _, user := range []string{"eye", "few"} {
		withheld(t, as(c, user, "drift").Expect(0, count), "typed", "walrus")
	}
	withheld(t, as(c, "few", "apply", "--target", "w", "--dry-run", "--save-plan", "plan.json").Expect(0, count), "typed", "walrus")
	must.Equal(t, "the plan has the text", strings.Contains(c.Read("plan.json"), "typed"), false)
	c.Write("conf", "retyped\n")
	withheld(t, as(c, "few", "apply", "--plan", "plan.json").Expect(1, "has been changed since", "<private: "), "typed", "walrus")
	c.Kmaster("apply", "--plan", "plan.json").Expect(1, "has been changed since", "-retyped")

	c.States(strings.Replace(conf, "WORD", "shown, show_changes: True", 1))
	job = c.Kmaster("apply", "-o", "json").Expect(0).Report("w=changed").ID
	as(c, "eye", "jobs", "show", job, "-o", "markdown").Expect(0, "-retyped", "+shown")
}

func TestAnExecIsOnlyForRootAndHasSecretsMasked(t *testing.T) {
	t.Parallel()
	const password, token = "q8Zr4vTn2LxW", "Tz7mK2wPq9Lc"
	c := harness.NewCluster(t)
	c.States("conf: {file.managed: [name: $DIR/conf, contents_pillar: password]}")
	minion := c.StartMinion("w", "--token", c.Token(), "--drift", "off")
	c.AwaitOnline("w", true)
	c.Kmaster("users", "add", "eye", "--role", "viewer").Expect(0)
	setPillar(c.Workspace, "", "password: "+encrypt(t, c.Workspace, password))
	c.Kmaster("apply").Expect(0)

	script := "cat " + c.Path("conf") + "; printf %s " + password + " | tee " + c.Path("given") + " | base64; echo quokka >&2; exit 3"
	ran := c.Kmaster("exec", "--target", "w", "-o", "json", "--shell", "--", script).Expect(1, "**********", "quokka")
	must.Equal(t, "the argument that the program got", c.Read("given"), password)
	job := ran.Report("w=failed").ID
	for _, shown := range []harness.Result{ran, c.Kmaster("jobs", "list", "-o", "json").Expect(0, "quokka"), c.Kmaster("jobs", "show", job)} {
		withheld(t, shown, password, base64.StdEncoding.EncodeToString([]byte(password)))
	}
	for _, shown := range []harness.Result{
		as(c, "eye", "jobs", "show", job).Expect(0, "<private: 2 lines>", "exited with code 3"),
		as(c, "eye", "jobs", "watch", job, "-o", "json").Expect(1, `"retcode": 3`),
		as(c, "eye", "jobs", "list", "-o", "json").Expect(0, "/bin/sh"),
		as(c, "eye", "audit").Expect(0, "/bin/sh"),
		c.Kmaster("jobs", "show", job, "-o", "junit").Expect(0, "exited with code 3"),
	} {
		withheld(t, shown, password, "quokka", "printf")
	}
	must.Equal(t, "a log has the secret", strings.Contains(c.Master.Output()+minion.Output(), password), false)
	must.Equal(t, "reading the master's files", filepath.WalkDir(c.Path("master"), func(at string, entry fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(at); strings.Contains(string(data), password) {
			t.Errorf("%s has the secret", entry.Name())
		}
		return nil
	}), nil)

	setPillar(c.Workspace, "", "password: "+encrypt(t, c.Workspace, token))
	c.Kmaster("apply", "main").Expect(0)
	withheld(t, c.Kmaster("exec", "--target", "w", "--", "cat", c.Path("conf"), c.Path("given")).Expect(0, "**********"), token, password)
}

func TestAnExecRunsMaskedWhenItsNodesPillarHasBroken(t *testing.T) {
	const password, token = "q8Zr4vTn2LxW", "Tz7mK2wPq9Lc"
	c, _ := fleet(t, "nothing: test.nop", "w")
	setPillar(c.Workspace, "", "{{ raise('broken') if 'db' in grains.roles else '' }}\ntoken: !secret "+token+" # plain\npassword: "+encrypt(t, c.Workspace, password))
	c.Kmaster("apply").Expect(0)
	c.Kmaster("nodes", "set", "w", "--role", "db").Expect(0)
	c.Kmaster("apply", "--dry-run").Expect(1, "broken")
	withheld(t, c.Kmaster("exec", "--target", "w", "-o", "json", "--", "echo", password, token).Expect(0, `"********** **********\n"`), token, password)
}

func TestAnExportHasNoPillarValueAndStillAnswersADiff(t *testing.T) {
	const asking = `
{% set code = salt['cmd.retcode']('true --password=' ~ pillar.password|upper) %}
{% do salt['file.search']('$DIR/hold', salt['file.read']('$DIR/unmarked')) %}
out: {file.managed: [name: $DIR/out, contents: 'WORD {{ code }} {{ salt['file.readlink']('$DIR/' ~ pillar.password) }}']}`
	c, _ := fleet(t, asking, "w")
	setPillar(c.Workspace, "", "password: plain-quokka")
	c.Write("unmarked", "swordfish")
	must.Equal(t, "linking", os.Symlink("/data/plain-quokka", c.Path("plain-quokka")), nil)
	c.Kmaster("apply").Expect(0)
	exported := c.Kmaster("nodes", "export").Expect(0, "cmd.retcode", "file.search")
	withheld(t, exported, "quokka", "QUOKKA", "swordfish")

	c.Write("fleet.json", exported.Stdout)
	offline := strings.Replace(asking, "salt['file.read']('$DIR/unmarked')", "'swordfish'", 1)
	c.States(offline)
	for _, name := range []string{"top.sls.yaml", "states/main.sls", "pillar/top.sls", "pillar/main.sls"} {
		c.Write("base/"+name, c.Read(name))
	}
	c.States(strings.Replace(offline, "WORD", "new", 1))
	c.Run("kmaster", "diff", "./base", "--inventory", "fleet.json").Expect(0, "+new 0 /data/plain-quokka")
}
