package e2e

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"kmaster/internal/api/pki"
	"kmaster/test/harness"
	"kmaster/test/must"
)

const (
	marker = "zebra-quokka-walrus"
	// secretConf writes a secret and a plain value to one file, which a command watches.
	secretConf = `
conf: {file.managed: [name: $DIR/conf, source: 'salt://conf', template: jinja]}
reload: {cmd.run: [name: 'true', onchanges: [conf]]}
`
)

// encrypt pipes a value through kmaster secret encrypt.
func encrypt(t *testing.T, w *harness.Workspace, value string, flags ...string) string {
	t.Helper()
	cmd := exec.Command(harness.Program(t, "kmaster"), append([]string{"secret", "encrypt"}, flags...)...)
	var stderr strings.Builder
	cmd.Env, cmd.Stdin, cmd.Stderr = append([]string{"HOME=" + w.Dir}, w.Env...), strings.NewReader(value), &stderr
	out, err := cmd.Output()
	if err != nil || bytes.Count(out, []byte("\n")) != 1 {
		t.Fatalf("encrypt: %v: %s%s", err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func setPillar(w *harness.Workspace, dir, text string) {
	w.Write(dir+"pillar/top.sls", "base: {'*': [main]}")
	w.Write(dir+"pillar/main.sls", text)
}

// unsaid fails the test if data has a value, in any letter case, in hex or in base64.
func unsaid(t *testing.T, where, data string, values ...string) {
	t.Helper()
	lower := strings.ToLower(data)
	for _, value := range values {
		for _, form := range []string{value, hex.EncodeToString([]byte(value)), base64.StdEncoding.EncodeToString([]byte(value[:len(value)/3*3]))} {
			if strings.Contains(lower, strings.ToLower(form)) {
				t.Errorf("%s has %q: %.2000q", where, form, data)
			}
		}
	}
}

// eachFile visits the files below dir. A small one comes with all that can be inflated from any place in it.
func eachFile(t *testing.T, dir string, visit func(path, data string)) {
	t.Helper()
	inflater := flate.NewReader(nil)
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		all := bytes.NewBuffer(bytes.Clone(data))
		for at := 0; at < len(data) && len(data) < 8<<10; at++ {
			_ = inflater.(flate.Resetter).Reset(bytes.NewReader(data[at:]), nil)
			_, _ = io.Copy(all, inflater) // most places start nothing
		}
		visit(path, all.String())
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestRotatingOrDroppingASecretShowsNeitherSideOfItsFile(t *testing.T) {
	c, _ := fleet(t, secretConf, "w1")
	const rotated = "ibex-narwhal-tapir"
	c.Write("states/conf", "password={{ pillar.get('password', 'none') }}\n")
	for _, password := range []string{marker, rotated, "none"} {
		setPillar(c.Workspace, "", "other: 1")
		if password != "none" {
			setPillar(c.Workspace, "", "password: "+encrypt(t, c.Workspace, password+"\n"))
		}
		for _, args := range [][]string{{"apply", "--dry-run"}, {"apply"}} {
			said := c.Kmaster(args...).Expect(0, "hidden: a secret was used")
			unsaid(t, "the report", said.Stdout+said.Stderr, marker, rotated, "password=")
		}
		must.Equal(t, "file", c.Read("conf"), "password="+password+"\n")
	}
	c.Kmaster("apply", "--set", "password=public").Expect(0, "-password=none", "+password=public")
}

func TestASecretIsOnlyInItsFileAfterRendersAndCommandsFail(t *testing.T) {
	c, minions := fleet(t, secretConf+`
broken: {file.managed: [name: $DIR/broken, source: 'salt://broken', template: jinja]}
echo {{ pillar.password }} | base64; echo {{ pillar.password | upper }} >&2; exit 3: cmd.run
`, "w1")
	c.Write("states/conf", "{{ pillar.password }}\n")
	c.Write("states/broken", "{{ raise('refused ' ~ pillar.password | upper) }}")
	c.Write("states/unparsed.sls", "a: {{ pillar.password }}: [\n")
	setPillar(c.Workspace, "", "password: "+encrypt(t, c.Workspace, marker))
	results := []harness.Result{
		c.Kmaster("apply").Expect(1, "refused *****", "exited with code 3"),
		c.Kmaster("apply", "unparsed", "-o", "json").Expect(1, "invalid YAML"),
		c.StartOnTerminal("kmaster", "apply", "--yes").Wait().Expect(1),
		c.Kmaster("nodes", "export").Expect(0),
	}
	for _, job := range jobs(c) {
		results = append(results, c.Kmaster("jobs", "show", job.ID, "-o", "json").Expect(0))
	}
	must.Equal(t, "file", c.Read("conf"), marker+"\n")
	for _, result := range results {
		unsaid(t, "the output", result.Stdout+result.Stderr, marker)
	}
	for _, process := range []*harness.Process{minions["w1"], c.Master} {
		process.Signal(syscall.SIGTERM)
		process.Wait()
		unsaid(t, "a log", process.Output(), marker)
	}
	sawDetail := false
	eachFile(t, c.Dir, func(path, data string) {
		sawDetail = sawDetail || strings.HasPrefix(path, c.Path("master")) && strings.Contains(data, "exited with code 3")
		if path != c.Path("conf") && !strings.HasPrefix(path, c.Path("minions/w1/")) {
			unsaid(t, path, data, marker)
		}
	})
	must.Equal(t, "the search reached the details of results", sawDetail, true)
	info, err := os.Stat(c.Path("minions/w1"))
	must.Equal(t, "the minion's data is its owner's alone", err == nil && info.Mode().Perm() == 0o700, true)
}

func TestPlainValuesBesideASecretStayReadableAndTargetsCannotProbeIt(t *testing.T) {
	c, _ := fleet(t, `
plain: {file.managed: [name: $DIR/plain, contents_pillar: 'db:host']}
pem: {file.managed: [name: $DIR/pem, source: 'salt://pem', template: jinja]}
show: {file.managed: [name: $DIR/show, source: 'salt://show', template: jinja, mode: 755]}
run: {cmd.run: [name: $DIR/show]}
`, "w1")
	const pem = "-----BEGIN KEY-----\r\n  c2VjcmV0IGtleSBtYXRlcmlhbA==\n-----END KEY-----\n\n"
	recipient := c.Kmaster("secret", "key").Expect(0).Line()
	typed := c.StartOnTerminal("kmaster", "secret", "encrypt")
	typed.Await("not shown")
	typed.Type(marker + "x\x7f\r")
	screen := typed.Wait().Expect(0).Stdout
	unsaid(t, "the terminal", screen, marker)
	words := strings.Fields(screen)

	c.Write("states/pem", "{{ pillar.db.pem | base64_encode }}\n")
	c.Write("states/show", "#!/bin/sh\necho host={{ pillar.db.host }} port={{ pillar.db.port }} password={{ pillar.db.password }}\n")
	setPillar(c.Workspace, "", "db: {host: db01primary.example, port: 5432, password: "+words[len(words)-1]+"}")
	set := "db:pem=" + encrypt(t, harness.NewWorkspace(t), pem, "--recipient", recipient)
	c.Kmaster("apply", "--set", set).Expect(0, "+db01primary.example", "host=db01primary.example port=5432 password=**********")
	must.Equal(t, "a value of several lines", c.Read("pem"), base64.StdEncoding.EncodeToString([]byte(pem))+"\n")
	must.Equal(t, "a typed value", strings.HasSuffix(c.Read("show"), "password="+marker+"\n"), true)

	c.Kmaster("ping", "--target", "I@db:port:5432 and I@db:password:*").Expect(0)
	c.Kmaster("ping", "--target", "I@db:password:zebra*").Expect(1, "no node")
	c.Kmaster("apply", "--dry-run", "--set", "db:password=!secret "+marker, "--target", "I@db:password:zebra*").Expect(1, "no node")
}

func TestKeysAndSetValuesAreNotInClearOnTheMaster(t *testing.T) {
	c, _ := fleet(t, greeting+`
shared: {pki.shared_key: [name: $DIR/shared.key, key: tokens]}
ca: {pki.ca: [name: $DIR/ca.crt, ca: main]}
`, "w1")
	c.Write("top.sls.yaml", "certificates:\n  web: {ca: main, target: '*', common_name: web, usages: [server]}\nshared_keys:\n  tokens: {target: '*'}\nbase:\n  '*': [main]\n")
	c.Kmaster("secret", "key").Expect(0)
	setPillar(c.Workspace, "", "unused: ''")
	c.Kmaster("apply", "--set", "word=!secret "+marker, "--set", "unused=ibex-narwhal-tapir").Expect(0)
	// A restore starts from a snapshot, which a master of this age has not taken.
	identity, _ := age.GenerateX25519Identity()
	c.Write("backup.key", identity.String())
	c.Kmaster("backup", "cluster.age", "--recipient", identity.Recipient().String()).Expect(0)
	c.Master.Signal(syscall.SIGTERM)
	c.Master.Wait()
	c.Kmaster("restore", "cluster.age", "--config=", "--data-dir", "restored", "--identity", "backup.key").Expect(0)
	key, err := pki.ParseKey(c.Read("shared.key"))
	if err != nil {
		t.Fatal(err)
	}
	scalar, _ := key.Bytes()
	for _, dir := range []string{"master/raft", "restored/raft/snapshots"} {
		sawKeys := false
		eachFile(t, c.Path(dir), func(path, data string) {
			sawKeys = sawKeys || strings.Contains(data, "shared key tokens") && strings.Contains(data, "CA main")
			unsaid(t, path, data, marker, "ibex-narwhal-tapir", string(scalar), "PRIVATE KEY", "AGE-SECRET-KEY")
		})
		must.Equal(t, "the search of "+dir+" reached the keys' records", sawKeys, true)
	}
}

func TestWithoutTheKeyTreesAreCheckedAndComparedButNotApplied(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	identity, _ := age.GenerateX25519Identity()
	sealed := func(value string) string { return encrypt(t, w, value, "--recipient", identity.Recipient().String()) }
	same := "\nblob: " + sealed("YWJj\nZGVm\n") + "\nlogin: " + sealed(`{"user": "bob"}`)
	for _, dir := range []string{"old/", ""} {
		setPillar(w, dir, "password: "+sealed(marker)+same)
		w.Write(dir+"top.sls.yaml", "matrix: {roles: {node: {}}, providers: {gce: {}}}\nbase: {'*': [main]}")
		w.Write(dir+"states/main.sls", secretConf+`
login: {file.managed: [name: $DIR/login.json, contents_pillar: login]}
plain: {file.managed: [name: $DIR/plain, contents: {{ 'set' if pillar.password else 'unset' }}]}`)
		w.Write(dir+"states/conf", "{{ raise('short') if pillar.password | length != 19 }}{{ pillar.password }}\n"+
			"{{ pillar.blob | base64_decode }} {{ (pillar.login | load_json).user | json }} {{ (pillar.login | load_yaml).get('user') }}")
	}
	var diff struct {
		Changes []struct {
			ID, Diff string
			Triggers []string
		}
	}
	w.Run("kmaster", "diff", "old", "-o", "json").Expect(0, "pillar key password changed").Decode(&diff)
	if len(diff.Changes) != 1 || diff.Changes[0].ID != "conf" || !strings.Contains(diff.Changes[0].Diff, "a secret was used") || diff.Changes[0].Triggers[0] != "reload" {
		t.Errorf("diff: %+v", diff)
	}
	w.Run("kmaster", "lint", "--strict").Expect(0, "login.json was not parsed")
	w.Run("kmaster", "matrix").Expect(0)
	w.Run("kmaster", "render").Expect(0, "contents_pillar: login")
	w.Run("kmaster", "render", "--file", w.Path("conf"), "--show-secrets").Expect(0, "made-up text")

	w.Run("kminion", "apply", "--data-dir", "data").Expect(1, "states/conf:1: the pillar key password is encrypted", "the pillar key login is encrypted")
	must.Equal(t, "files", w.Read("conf")+w.Read("login.json")+w.Read("plain"), "set\n")
	w.Write("states/pasted", "first\nkey="+sealed(marker))
	w.States("pasted: {file.managed: [name: $DIR/pasted, source: 'salt://pasted']}")
	w.Run("kminion", "apply", "--data-dir", "data").Expect(1, "states/pasted:2: an encrypted value is decrypted only in the pillar")
	w.Run("kmaster", "lint").Expect(1, "states/pasted:2", "invalid-secret")
	must.Equal(t, "a ciphertext was written", w.Exists("pasted"), false)
}
