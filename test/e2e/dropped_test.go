package e2e

import (
	"crypto/md5"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestADaemonRefusesGrainsThatTheMasterSets(t *testing.T) {
	w := harness.NewWorkspace(t)
	for text, flag := range map[string]string{"roles: [web]": "--role", "cloud: aws": "--provider"} {
		w.Write("grains.yaml", text)
		w.Run("kminion", "run", "--master", harness.FreeAddress(t), "--data-dir", "data", "--grains", "grains.yaml").Expect(1, "grains.yaml", flag, "token")
	}
}

func TestAPGPMessageIsNotDeployed(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.States("/password: {file.managed: [contents_pillar: 'db:password']}\n")
	message := "db:\n  password: |\n    -----BEGIN PGP MESSAGE-----\n\n    hQEMA\n    -----END PGP MESSAGE-----\n"
	w.Write("pillar/top.sls", "base: {'*': [db]}\n")
	w.Write("pillar/db.sls", message)
	apply := []string{"apply", "--root", "root", "--data-dir", "data"}
	w.Run("kminion", apply...).Expect(1, "db.sls:2", "kmaster secret encrypt")
	w.Run("kminion", append(apply, "--pillar", "pillar/db.sls")...).Expect(1, "db.sls:2", "kmaster secret encrypt")
	must.Equal(t, "the file exists", w.Exists("root/password"), false)

	w.Write("pillar/db.sls", "#"+strings.ReplaceAll(message, "\n", "\n#")+"\ndb: {password: plain}\n")
	w.Run("kminion", apply...).Expect(0)
}

func TestSaltsFormatWarnsOnStderr(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.States("/a: {file.directory: [zzyzx: 1]}\n")
	result := w.Run("kminion", "apply", "--root", "root", "--data-dir", "data", "-o", "salt").Expect(0)
	result.Decode(new(map[string]any))
	must.Equal(t, "stderr names the argument", strings.Contains(result.Stderr, "zzyzx"), true)
}

func TestOfflineCommandsOpenNoConnection(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.Start()
	defer server.Close()
	w := harness.NewWorkspace(t)
	w.States(fmt.Sprintf(`
/a.tgz: {file.managed: [source: '%[1]s/a.tgz', source_hash: md5=%[2]x]}
/a: {archive.extracted: [source: /a.tgz]}
/b: {archive.extracted: [source: ['%[1]s/b.tgz', '%[1]s/c.tgz'], source_hash: '%[1]s/sums']}
/c: {archive.extracted: [source: '%[1]s/c.tgz', use_etag: True]}
/d: {file.managed: [source: '%[1]s/d', skip_verify: True, template: jinja]}
e: {http.query: [name: '%[1]s', status: 200]}
f: {git.latest: [name: '%[1]s/f.git', target: /f]}
`, server.URL, md5.Sum(nil)))
	w.Write("before/states/top.sls", "base: {}\n")
	w.Run("kmaster", "lint").Expect(0)
	for _, args := range [][]string{{"render"}, {"render", "--file", "/a.tgz"}, {"matrix"}, {"diff", "before"}} {
		w.Run("kmaster", args...)
	}
	must.Equal(t, "connections", connections.Load(), 0)
}

func TestSeveralPillarRoots(t *testing.T) {
	w := harness.NewWorkspace(t)
	w.States("/out: {file.managed: [contents: '{{ pillar.one }} {{ pillar.two }}']}\n")
	w.Write("a/top.sls", "base: {'*': [one, two]}\n")
	w.Write("a/one.sls", "one: first\n")
	w.Write("b/one.sls", "one: hidden\n")
	w.Write("b/two.sls", "two: second\n")
	w.Run("kminion", "apply", "--root", "root", "--data-dir", "data", "--pillar", "a", "--pillar", "b").Expect(0)
	must.Equal(t, "the file", w.Read("root/out"), "first second\n")
}
