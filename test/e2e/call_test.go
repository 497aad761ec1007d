package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// returns makes a call on every node, and returns its output as -o salt has it, on one line.
func returns(c *harness.Cluster, words ...string) string {
	result := c.Kmaster(append([]string{"call", "--target", "*", "-o", "salt"}, words...)...).Expect(0)
	return strings.Join(strings.Fields(result.Stdout), " ")
}

func TestACallAnswersInEveryFormat(t *testing.T) {
	c, _ := fleet(t, "nothing: test.nop", "a", "b")
	c.Write("motd", "hello\n")
	c.Kmaster("call", "-t", "*", "file.read", c.Path("motd")).Expect(0, "a, b: ok\n  hello\n")
	c.Kmaster("call", "-t", "*", "grains.item", "id").Expect(0, "a: ok\n  id: a\n", "b: ok\n  id: b\n")
	var report struct {
		Job   string
		Nodes map[string]struct{ Return any }
	}
	c.Kmaster("call", "-t", "*", "file.file_exists", c.Path("none"), "-o", "json").Expect(0).Decode(&report)
	must.Equal(t, "False, which is no failure", report.Nodes["b"].Return, any(false))
	for _, format := range []string{"text", "markdown", "html", "junit"} {
		c.Kmaster("jobs", "show", report.Job, "-o", format).Expect(0, "False")
	}
	c.Kmaster("jobs", "list").Expect(0, "call grains.item id")

	c.Kmaster("call", "-t", "a", "cmd.run", "echo x | tr x y; exit 3").Expect(1, "a: failed\n  y\n", "exited with code 3")
	c.Kmaster("call", "-t", "a", "cmd.run", "exit 3", "ignore_retcode=True").Expect(0)
	c.Kmaster("call", "-t", "a", "file.read", c.Path("none"), "-o", "salt").Expect(1, `"a": "ERROR: `)
	c.Kmaster("call", "-t", "a", "--timeout", "50ms", "cmd.run", "sleep 30").Expect(1, "timed out after 50ms")
	c.Write("large", strings.Repeat("x", 5<<20))
	c.Kmaster("call", "-t", "a", "file.read", c.Path("large")).Expect(1, "past the limit of 4 MiB")
}

func TestAWrongCallStartsNoJob(t *testing.T) {
	c, _ := fleet(t, "nothing: test.nop", "a")
	for line, want := range map[string]string{
		"call -t a pkg.verison x":                        `did you mean "pkg.version"`,
		"call -t a file.read pth=/x":                     `did you mean "path"`,
		"call -t a file.read":                            "missing argument 'path'",
		"call -t a state.single file.manged name=/x":     `did you mean "file.managed"`,
		"call -t a state.single file.absent /x colour=1": `no argument "colour"`,
		"call -t a state.apply":                          "kmaster apply",
		"call -t a service.restart x test=True":          "--dry-run",
		"call a test.ping":                               "--target chooses nodes",
		"call test.ping":                                 "--target is required",
		"call -t a -b 1 test.ping":                       "--batch",
		"call -G os:Debian test.ping":                    "G@os:Debian",
		"* pkg.version x":                                "kmaster call --target '*' pkg.version ...",
		"salt web1 test.ping":                            "kmaster call --target web1 test.ping",
		"salt-run state.orchestrate x":                   "kmaster run SLS",
	} {
		c.Kmaster(strings.Fields(line)...).Expect(1, want)
	}
	must.Equal(t, "the jobs", c.Kmaster("jobs", "list", "-o", "json").Expect(0).Line(), "[]")
}

func TestACallSeesTheNodesOwnTree(t *testing.T) {
	c, _ := fleet(t, "nothing: test.nop", "a")
	must.Equal(t, "with no tree", returns(c, "pillar.get", "colour", "none"), `{ "a": "none" }`)
	must.Equal(t, "the mine with no tree", returns(c, "mine.get", "*", "network.ip_addrs"), `{ "a": {} }`)
	setPillar(c.Workspace, "", "colour: red\nmine_functions: {grains.get: [id]}")
	c.Write("states/note", "first")
	c.Join("old") // it keeps the fleet default where it is
	c.Kmaster("apply").Expect(0)
	c.Join("b")
	setPillar(c.Workspace, "", "colour: blue-{{ grains.id }}")
	c.Write("states/note", "second")
	c.Kmaster("call", "-t", "b", "mine.get", "a", "grains.get").Expect(0, "a: a")
	c.Kmaster("apply", "--target", "a").Expect(0)
	c.Kmaster("call", "-t", "*", "pillar.get", "colour").Expect(0, "a: ok\n  blue-a\n", "b, old: ok\n  red\n")
	c.Kmaster("call", "-t", "*", "cp.get_file_str", "salt://note").Expect(0, "a: ok\n  second\n", "b, old: ok\n  first\n")
	c.Kmaster("pillar", "b").Expect(0, "colour: blue-b")
	c.Kmaster("pillar", "b", "color").Expect(1, `no key "color"`)
	c.Kmaster("pillar", "c").Expect(1, `"c"`)
}

func TestACallRunsStates(t *testing.T) {
	c, _ := fleet(t, `
first: {file.managed: [name: $DIR/first, contents: x]}
second: {file.managed: [name: $DIR/second, contents: x, require: [first]]}
third: {file.managed: [name: $DIR/third, contents: x, onchanges: [second]]}`, "a")
	c.Kmaster("apply").Expect(0)
	for _, name := range []string{"first", "second", "third"} {
		must.Equal(t, "removing a file", os.Remove(c.Path(name)), nil)
	}
	c.Kmaster("call", "-t", "a", "state.sls_id", "second", "main", "test=True", "-o", "salt").Expect(0, `"result": null`)
	must.Equal(t, "a dry run wrote", c.Exists("first"), false)
	c.Kmaster("call", "-t", "a", "state.sls_id", "second", "main", "-o", "salt").Expect(0, "file_|-second_|-"+c.Path("second")+"_|-managed", `"result": true`)
	must.Equal(t, "the files", [3]bool{c.Exists("first"), c.Exists("second"), c.Exists("third")}, [3]bool{true, true, false})
	c.Kmaster("call", "-t", "a", "state.sls_id", "secnd", "main").Expect(1, `did you mean "second"`)

	c.Kmaster("call", "-t", "a", "state.single", "file.managed", c.Path("one"), "contents=hello").Expect(0, "a: done", "file.managed")
	must.Equal(t, "the file", c.Read("one"), "hello\n")
	c.Kmaster("call", "-t", "a", "state.single", "test.fail_without_changes", "name=x", "-o", "salt").Expect(1, `"result": false`)

	c.Kmaster("call", "-t", "a", "--dry-run", "file.remove", c.Path("one")).Expect(0, "would change")
	c.Kmaster("call", "-t", "a", "--dry-run", "cmd.run", "rm "+c.Path("one")).Expect(0, "would change")
	must.Equal(t, "the file after dry runs", c.Exists("one"), true)
	must.Equal(t, "file.remove", returns(c, "file.remove", c.Path("one")), `{ "a": true }`)
	must.Equal(t, "the file", c.Exists("one"), false)
	c.Kmaster("call", "-t", "a", "event.send", "").Expect(1, "error: tag: an event needs a tag")
}

func TestCallsAndExecsGoInBatches(t *testing.T) {
	c, _ := fleet(t, "nothing: test.nop", "a", "b", "c")
	for _, line := range [][]string{
		{"call", "cmd.run", "exit 1"}, {"call", "file.read", c.Path("none")}, {"call", "cp.get_file_str", "salt://x", "saltenv=dev"}, {"exec", "false"},
	} {
		flags := []string{line[0], "--target", "*", "--batch", "1", "--max-failures", "1", "-o", "json"}
		c.Kmaster(append(flags, line[1:]...)...).Expect(1).Report("a=failed b=failed c=skipped")
	}
	job := c.Kmaster("call", "--target", "*", "--canary", "1", "--soak", "1h", "--detach", "test.ping").Expect(0).Line()
	c.Kmaster("jobs", "pause", job).Expect(0)
	c.Kmaster("call", "--target", "*", "test.ping").Expect(0, "a, b, c: ok")
	c.Kmaster("jobs", "cancel", job).Expect(0)
}

func TestACallThatReadsPassesABusyNode(t *testing.T) {
	c, _ := fleet(t, "nothing: test.nop", "a")
	busy := c.Kmaster("exec", "-t", "a", "--detach", "--shell", "--", "touch "+c.Path("begun")+"; until [ -e "+c.Path("end")+" ]; do sleep 0.05; done").Line()
	c.Await("begun")
	must.Equal(t, "the answer", returns(c, "file.file_exists", c.Path("begun")), `{ "a": true }`)
	c.Write("end", "")
	c.Kmaster("jobs", "watch", busy).Expect(0)
}

func TestACallIsOnlyForRootAndHasSecretsMasked(t *testing.T) {
	t.Parallel()
	const password, other = "q8Zr4vTn2LxW", "Tz7mK2wPq9Lc"
	c := harness.NewCluster(t)
	c.States("conf: {file.managed: [name: $DIR/conf-{{ grains.id }}, contents_pillar: password]}")
	minion := c.Join("a", "--id", "a")
	c.Join("b", "--id", "b")
	c.Kmaster("users", "add", "eye", "--role", "viewer").Expect(0)
	c.Kmaster("users", "add", "few", "--role", "operator", "--target", "a").Expect(0)
	setPillar(c.Workspace, "", "password: {{ '"+encrypt(t, c.Workspace, password)+"' if grains.id == 'a' else '"+encrypt(t, c.Workspace, other)+"' }}")
	c.Kmaster("apply").Expect(0)
	c.Master.Kill() // so that it has evaluated no pillar
	c.StartMaster()

	for _, words := range [][]string{
		{"pillar.items"}, {"test.echo", "quokka " + password}, {"cmd.run", "echo quokka; echo " + password + " | tee " + c.Path("given")},
		{"slsutil.renderer", "string={{ pillar.password[1:] | upper }}", "default_renderer=jinja"},
		{"state.single", "cmd.run", "echo quokka " + password},
	} {
		ran := c.Kmaster(append([]string{"call", "--target", "*", "-o", "json"}, words...)...).Expect(0, "**********")
		withheld(t, ran, password, other, strings.ToUpper(password[1:]))
		var report struct{ Job string }
		ran.Decode(&report)
		withheld(t, as(c, "eye", "jobs", "show", report.Job, "-o", "json").Expect(0, "<private"), "quokka", "password")
	}
	must.Equal(t, "the argument that the command got", c.Read("given"), password+"\n")
	withheld(t, c.Kmaster("call", "-t", "a", "file.read", c.Path("conf-a")).Expect(0, "**********"), password)
	withheld(t, c.Kmaster("jobs", "list", "-o", "json").Expect(0, "quokka"), password)
	withheld(t, as(c, "eye", "jobs", "list", "-o", "json").Expect(0, "test.echo"), "quokka")
	withheld(t, as(c, "eye", "audit").Expect(0, "test.echo"), "quokka")
	withheld(t, as(c, "few", "pillar", "a").Expect(0, "password: '**********'"), password)
	as(c, "few", "pillar", "b").Expect(1)
	as(c, "few", "call", "-t", "a", "test.ping").Expect(1, "call no function")
	as(c, "eye", "call", "-t", "a", "test.ping").Expect(1, "the role operator")

	must.Equal(t, "a log has the secret", strings.Contains(c.Master.Output()+minion.Output(), password), false)
	must.Equal(t, "reading the master's files", filepath.WalkDir(c.Path("master"), func(at string, entry fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(at); strings.Contains(string(data), password) {
			t.Errorf("%s has the secret", entry.Name())
		}
		return nil
	}), nil)
}

func TestKminionCallsWithNoMaster(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	call := func(words ...string) harness.Result {
		return w.Run("kminion", append([]string{"call", "--data-dir", w.Path("data"), "--id", "here"}, words...)...)
	}
	call("grains.get", "id", "-o", "salt").Expect(0, `"local": "here"`)
	call("pillar.get", "a:b", "--set", "a:b=7").Expect(0, "  7\n")
	call("sys.doc", "pkg.version").Expect(0, "pkg.version(")
	must.Equal(t, "reading has made the data folder", w.Exists("data"), false)
	call("state.single", "file.managed", w.Path("one"), "contents=x").Expect(0)
	call("cmd.retcode", "test -e "+w.Path("one")+" && exit 4").Expect(1, "exited with code 4")
	call("--root", w.Dir, "cmd.run", "true").Expect(1, "staged")
	call("--root", w.Dir, "file.remove", "/one").Expect(0)
	must.Equal(t, "the file", w.Exists("one"), false)

	w.States("two: {file.managed: [name: $DIR/two, contents_pillar: word]}")
	setPillar(w, "", "word: walrus\ntoken: !secret q8Zr4vTn2LxW")
	call("state.sls_id", "two", "main").Expect(0)
	must.Equal(t, "the file", w.Read("two"), "walrus\n")
	call("state.sls_id", "two", "main", "pillar={word: seal}").Expect(0)
	must.Equal(t, "the file with pillar=", w.Read("two"), "seal\n")
	withheld(t, call("state.single", "file.managed", w.Path("two"), "contents_pillar=token", "pillar={token: Tz7mK2wPq9Lc}").Expect(0), "Tz7mK2wPq9Lc")
	must.Equal(t, "the file with another secret", w.Read("two"), "Tz7mK2wPq9Lc\n")
	call("state.sls_id", "two", "main", "pillar=word").Expect(1, "pillar: ")
	withheld(t, call("pillar.items").Expect(0, "word: walrus"), "q8Zr4vTn2LxW")
	call("--local", "test.ping").Expect(1, "need no master")
	w.Run("kminion", "test.ping").Expect(1, "kminion call test.ping")
}
