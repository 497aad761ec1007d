//go:build lab

package modules_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestNPM(t *testing.T) {
	n := bootToolNode(t, "npm", "npm")
	archives := map[string]string{}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		archive, err := n.Command("bash", "-ec", `cd /opt; mkdir -p package; echo '{"name": "lib", "version": "`+version+`"}' >package/package.json; tar cz package | tee lib.tgz`).Output()
		if err != nil {
			t.Fatal(err)
		}
		archives["/"+version+".tgz"] = string(archive)
	}
	var requests atomic.Int32
	registry := n.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const release = `"%[2]s": {"name": "lib", "version": "%[2]s", "dist": {"tarball": "http://%[1]s/%[2]s.tgz"}}`
		switch requests.Add(1); {
		case r.URL.Path == "/lib":
			fmt.Fprintf(w, `{"name": "lib", "dist-tags": {"latest": "2.0.0"}, "versions": {%s, %s}}`, fmt.Sprintf(release, r.Host, "1.0.0"), fmt.Sprintf(release, r.Host, "2.0.0"))
		case archives[r.URL.Path] != "":
			fmt.Fprint(w, archives[r.URL.Path])
		default:
			http.NotFound(w, r)
		}
	}))
	const global, local = `grep -o '[0-9.]\{5\}' /usr/local/lib/node_modules/lib/package.json`, `grep -o '[0-9.]\{5\}' /home/app/node_modules/lib/package.json`
	from := ", registry: '" + strings.Replace(registry, "//", "//me:s3cret@", 1) + "']}"
	n.Converges(t, "x: {npm.installed: [name: lib@^1"+from, "changed", global, "1.0.0")
	before := requests.Load()
	if n.run(t, "x: {npm.installed: [name: lib@^1"+from, "", "ok"); requests.Load() != before {
		t.Error("the registry was asked with nothing to do")
	}
	n.Converges(t, "x: {npm.installed: [name: lib@latest"+from, "unknown", global, "2.0.0")
	n.gives(t, "npm.list().lib.version", "2.0.0")
	n.Converges(t, "lib: npm.removed", "changed", global, "")
	n.Converges(t, "/opt/lib.tgz: npm.installed", "unknown", global, "2.0.0")
	n.fails(t, "x: {npm.installed: [name: none"+from, "404")
	n.Converges(t, "x: {npm.installed: [name: lib@1.0.0, dir: /home/app, user: app"+from, "changed", local, "1.0.0")
	n.Run(t, "rm -r /home/app/node_modules/lib; echo registry="+registry+" >/home/app/.npmrc")
	n.Converges(t, "/home/app: {npm.bootstrap: [user: app]}", "changed", local, "1.0.0")
	n.run(t, "/home/app: {npm.bootstrap: [user: app]}", "--dry-run", "ok")
}
