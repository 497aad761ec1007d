package e2e

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/pki"
	"kmaster/test/harness"
	"kmaster/test/must"
)

// folderHolds reports whether any file below dir has the text.
func folderHolds(t *testing.T, dir, text string) (found bool) {
	t.Helper()
	seen := 0
	_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error { // a daemon's files come and go
		data, _ := os.ReadFile(name)
		found, seen = found || bytes.Contains(data, []byte(text)), seen+len(data)
		return nil
	})
	if seen == 0 {
		t.Fatalf("%s has no files", dir)
	}
	return found
}

// failsWith wants a command to fail and to say each of the texts.
func failsWith(t *testing.T, result harness.Result, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if result.Code == 0 || !strings.Contains(result.Stdout+result.Stderr, text) {
			t.Errorf("want a failure with %q, got %d:\n%s%s", text, result.Code, result.Stdout, result.Stderr)
		}
	}
}

func TestSettingsBesideASaltTopFileServeEveryCommand(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"t/top.sls.yaml", "t/salt/top.sls.yaml"} {
		c := harness.NewCluster(t)
		c.Join("w1", "--role", "web")
		c.Write(place, "matrix: {roles: {web: {}}, providers: {here: {}}}\nnodegroups: {front: 'N@inner'}\nrollout: [{target: 'N@front', batch: 1}]\n")
		c.Write("t/salt/nodegroups.yaml", "nodegroups: {inner: 'role:web'}\n")
		c.Write("t/salt/top.sls", "base:\n  'N@front': [{{ 'site' }}]\n")
		c.Write("t/salt/site.sls", "$DIR/out: {file.managed: [contents: one]}\n")
		c.Git("t", "init", "-q")
		c.Git("t", "add", ".")
		c.Git("t", "commit", "-qm", "tree")
		c.Kmaster("apply", "--tree", "t").Expect(0)
		must.Equal(t, "the applied file", c.Read("out"), "one\n")

		c.Write("t/salt/site.sls", "$DIR/out: {file.managed: [contents: second]}\n")
		for _, where := range [][]string{{"--tree", "t"}, {"--states", "t/salt"}} {
			for command, want := range map[string]string{"render": "second", "matrix": "site", "lint -o json": "web", "diff HEAD": "second", "__complete render --role w": "web"} {
				words := strings.Fields(command)
				args := slices.Concat(words, where)
				if words[0] == "__complete" {
					args = append(append(words[:2:2], where...), "--role", "w")
				}
				if result := c.Run("kmaster", args...); !strings.Contains(result.Stdout, want) || strings.Contains(result.Stdout, "has changed under") {
					t.Errorf("%s %v lacks %q:\n%s%s", place, args, want, result.Stdout, result.Stderr)
				}
			}
		}
		c.Run("kminion", "apply", "--tree", "t", "--role", "web", "--data-dir", "local").Expect(0)
		must.Equal(t, "the file after a local apply", c.Read("out"), "second\n")

		c.Write(place, "base: {'*': [site]}\n")
		failsWith(t, c.Kmaster("apply", "site", "--tree", "t"), "top.sls.yaml:1", "two top files")
	}
}

func TestWhatGitIgnoresStaysHomeAndStatesSayWhy(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("w1")
	for name, text := range map[string]string{
		".gitignore": "*.local*\n/pillar/\nlocal/\n", "pillar/top.sls": "base: {'*': [p]}", "pillar/p.sls": "word: hello",
		"salt/top.sls": "base: {'*': [main]}", "salt/default": "default", "salt/conf/a": "a",
		"salt/main.sls":     "$DIR/conf: {file.recurse: [source: 'salt://conf', clean: true]}\n$DIR/word: {file.managed: [contents_pillar: word]}",
		"salt/conf/b.local": "ignored-text", "salt/local/init.sls": "x: test.nop", "salt/local/cloud.yaml": "#cloud-config\n", "salt/glob/a.sls": "a: test.nop",
		"salt/glob/local/init.sls": "b: test.nop",
	} {
		c.Write("t/"+name, text)
	}
	c.Git("t", "init", "-q")
	c.Write("conf/b.local", "the node's own")
	c.Kmaster("apply", "--tree", "t").Expect(0)
	must.Equal(t, "what was applied", c.Read("word")+c.Read("conf/a")+c.Read("conf/b.local"), "hello\nathe node's own")
	must.Equal(t, "the master has the ignored file", folderHolds(t, c.Path("master"), "ignored-text"), false)

	for _, sls := range []string{
		"include: [local]", "include: [local.cloud]", "include: ['glob.*']",
		"{% include 'conf/b.local' ignore missing %}", "{% import_text 'conf/b.local' as b %}",
		"$DIR/x: {file.managed: [source: ['salt://conf/b.local', 'salt://default']]}",
		"$DIR/x: {file.recurse: [source: ['salt://local', 'salt://conf']]}",
		"$DIR/x: {file.recurse: [source: 'salt://conf', include_pat: '*.local']}",
	} {
		c.Write("t/salt/main.sls", sls)
		failsWith(t, c.Kmaster("apply", "--tree", "t"), "git ignores it")
		failsWith(t, c.Run("kmaster", "lint", "--tree", "t"), "git ignores it")
		must.Equal(t, "something was written by "+sls, c.Exists("x"), false)
	}
}

func TestCredentialsAmongTheStatesAreRefused(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("w1")
	c.Write("states/main.sls", "$DIR/ca.crt: {pki.ca: [ca: kubernetes]}")
	c.Write("top.sls.yaml", "base: {'*': [main]}\ncertificates:\n  api: {ca: kubernetes, target: '*', common_name: x, usages: [server]}\n")
	c.Kmaster("apply").Expect(0)
	c.Write("top.sls.yaml", c.Read("top.sls.yaml")+"private_keys: {copy: '*'}\n")
	for name, text := range map[string]string{
		"admin": c.Read("master/admin.yaml"), "seal": c.Read("master/seal.key"), "format": c.Read("master/format"), "node": c.Read("minions/w1/identity.json"),
		"token": "token: " + c.Token(), "kube": c.Kmaster("kubeconfig", "--server", "127.0.0.1").Expect(0).Stdout,
	} {
		c.Write("states/copy/"+name, text)
		failsWith(t, c.Kmaster("apply"), "states/copy/"+name, "move it out")
	}
}

func TestAPrivateKeyGoesOnlyToTheNodesThatAreNamed(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("web", "--role", "web")
	c.Join("db", "--role", "db")
	key := succeed(pki.EncodeKey(succeed(pki.NewKey())))
	secret := strings.Split(key, "\n")[2]
	const top = "base: {'role:db': [db], 'role:web': [web]}\n"
	c.Write("top.sls.yaml", top)
	c.Write("states/db/key", key)
	c.Write("states/db/conf", "conf")
	c.Write("states/db/init.sls", "$DIR/db.key: {file.managed: [source: 'salt://db/key', mode: '0600']}")
	c.Write("states/web.sls", "$DIR/site: {file.recurse: [source: 'salt://db', exclude_pat: key]}")
	failsWith(t, c.Kmaster("apply"), "states/db/key:1", "private_keys")
	must.Equal(t, "the master has a key that was refused", folderHolds(t, c.Path("master"), secret), false)

	for settings, want := range map[string]string{"db/key: 'G@os:Debian'": "ID, role and provider", "db/kye: 'role:db'": `did you mean "db/key"`} {
		c.Write("top.sls.yaml", top+"private_keys: {"+settings+"}")
		failsWith(t, c.Kmaster("apply"), "top.sls.yaml:2", want)
	}
	c.Write("top.sls.yaml", top+"private_keys: {'*/key': 'role:db'}")
	c.Kmaster("apply").Expect(0)
	must.Equal(t, "what was applied", c.Read("db.key")+c.Read("site/conf"), key+"conf")

	for _, sls := range []string{
		"$DIR/x: {file.managed: [source: ['salt://db/key', 'salt://db/conf']]}", "$DIR/x: {file.recurse: [source: 'salt://db']}", "{% import_text 'db/key' as key %}",
	} {
		c.Write("states/web.sls", sls)
		failsWith(t, c.Kmaster("apply", "--dry-run"), "salt://db/key is for", "role:db")
		failsWith(t, c.Kmaster("apply"), "salt://db/key is for", "role:db")
	}
	must.Equal(t, "db has the key", folderHolds(t, c.Path("minions/db"), secret), true)
	must.Equal(t, "web has the key", folderHolds(t, c.Path("minions/web"), secret), false)
}
