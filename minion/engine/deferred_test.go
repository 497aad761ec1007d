package engine_test

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"kmaster/internal/salt/value"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestAWaitingEditDoesNotDropAnotherProgramsWrite(t *testing.T) {
	for name, before := range map[string]map[string]string{"changed": {"keys": "0644 first\n"}, "created": nil} {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, `
earlier: {file.managed: [name: $DIR/earlier, contents: x]}
keys: {file.append: [name: $DIR/keys, text: managed]}
later: {file.managed: [name: $DIR/later, contents: x]}
reload: {cmd.wait: [name: echo once >>$DIR/reloads, watch: [keys]]}`)
			node.Seed(before)
			node.Meanwhile("later", "keys", "first\nother\n")
			result := node.Apply("changed earlier", "changed keys", "changed later", "changed reload")
			if len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0].Message, "another program changed") {
				t.Error(statetest.Describe(result))
			}
			node.Apply("ok earlier", "ok keys", "ok later", "ok reload")
			if got := node.Files()["reloads"][5:]; got != "once\n" {
				t.Errorf("the reactions wrote %q", got)
			}
			if got := node.Files()["keys"][5:]; got != "first\nother\nmanaged\n" {
				t.Errorf("the file has %q", got)
			}
		})
	}
}

func TestALocalSourceIsVerifiedAsItIsWritten(t *testing.T) {
	node := statetest.New(t, fmt.Sprintf(`
copy: {file.managed: [name: $DIR/copy, source: $DIR/source, source_hash: sha256=%x]}
later: {test.nop: []}`, sha256.Sum256([]byte("good"))))
	node.Seed(map[string]string{"source": "0644 good"})
	node.Meanwhile("later", "source", "evil")
	node.Apply("failed copy", "ok later")
	node.ExpectFiles(map[string]string{"source": "0644 evil"})
}

func TestADownloadSeesWhatEarlierStatesWrote(t *testing.T) {
	sum := fmt.Sprintf("sha256=%x", sha256.Sum256([]byte("new\n")))
	for name, arguments := range map[string]string{
		"unverified": "source: 'URL', skip_verify: true",
		"verified":   "source: 'URL', source_hash: " + sum,
		"listed":     "source: [{'URL': " + sum + "}]",
		"secret":     "source: '{{ pillar.url }}', skip_verify: true",
		"queried":    "source: 'salt://query', template: jinja",
	} {
		t.Run(name, func(t *testing.T) {
			node := statetest.New(t, "")
			server := httptest.NewServer(http.FileServer(http.Dir(node.Dir)))
			defer server.Close()
			url := server.URL + "/served"
			node.Job.Pillar.Set("url", value.NewSecret(url))
			node.Put("query", "{{ salt['http.query']('"+url+"').body | trim }}\n")
			node.Put("main.sls", "publish: {file.managed: [name: $DIR/served, contents: new]}\n"+
				"get: {file.managed: [name: $DIR/got, "+strings.ReplaceAll(arguments, "URL", url)+"]}")
			node.Seed(map[string]string{"served": "0644 old\n"})
			node.Apply("changed publish", "changed get")
			node.ExpectFiles(map[string]string{"served": "0644 new\n", "got": "0644 new\n"})
		})
	}
}

func TestALookupSeesAnEditOfPasswd(t *testing.T) {
	node := statetest.New(t, `
before: {file.managed: [name: /before, source: 'salt://uid', template: jinja]}
renumber: {file.replace: [name: /etc/passwd, pattern: '1000', repl: '2000']}
add: {file.append: [name: /etc/passwd, text: 'new:x:3:3::/:/bin/sh']}
after: {file.managed: [name: /after, source: 'salt://uid', template: jinja]}`)
	node.Job.Root = node.Dir
	node.Put("uid", "{{ salt['user.info']('app').uid }} {{ salt['user.list_users']() | join(',') }}")
	node.Seed(map[string]string{"etc/passwd": "0644 app:x:1000:1::/:/bin/sh\n"})
	planned := node.DryRun()
	node.Apply()
	if files := node.Files(); files["before"] != "0644 1000 app" || files["after"] != "0644 2000 app,new" ||
		!strings.Contains(fmt.Sprint(planned.States[3].Changes), "+2000 app,new") {
		t.Errorf("%q, after the dry run\n%s", files, statetest.Describe(planned))
	}
}

func TestHardLinksShareTheirAttributes(t *testing.T) {
	node := statetest.New(t, "a: {file.managed: [name: $DIR/a, mode: 600]}\nb: {file.managed: [name: $DIR/b, mode: 644]}")
	node.Seed(map[string]string{"a": "0644 x"})
	must.Succeed(t, os.Link(node.Dir+"/a", node.Dir+"/b"))
	node.DryRun("changed a", "changed b")
	node.Apply("changed a", "changed b")
	node.ExpectFiles(map[string]string{"a": "0644 x", "b": "0644 x"})
}

func setACL(t *testing.T, path, kind string) {
	if err := unix.Setxattr(path, "system.posix_acl_"+kind, []byte(statetest.ACLForUser77), 0); err != nil {
		t.Fatal("the temporary folder takes no ACL; set TMPDIR to one that does:", err)
	}
}

func TestAReplacedFileDoesNotGainItsFoldersACL(t *testing.T) {
	node := statetest.New(t, "old: {file.managed: [name: $DIR/old, contents: y]}\nnew: {file.managed: [name: $DIR/new, contents: y]}")
	node.Seed(map[string]string{"old": "0640 x"})
	setACL(t, node.Dir, "default")
	node.Converges()
	if files := node.FilesExactly(); strings.Contains(files["old"], "posix_acl") || !strings.Contains(files["new"], "posix_acl") {
		t.Errorf("%q", files)
	}
}

func TestWaitingStepsLeaveWhatStepsTakenOneByOneLeave(t *testing.T) {
	t.Parallel()
	requisite := regexp.MustCompile(`, \w+: \[s\d+\]|order: \d+, `)
	const flush = "{test.nop: [onlyif: [{fun: file.directory_exists, args: [/]}]]}"
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 3))
		lines := strings.SplitAfter(requisite.ReplaceAllString(statetest.RandomStates(random), ""), "\n")
		for i, move := range [][2]string{{"a", "b"}, {"b", "a"}, {"a/a", "b/c"}} {
			lines = slices.Insert(lines, random.IntN(len(lines)),
				fmt.Sprintf("m%d: {file.rename: [source: $DIR/%s, name: $DIR/%s, force: true]}\n", i, move[0], move[1]))
		}
		var flushed strings.Builder
		for i, line := range lines {
			fmt.Fprintf(&flushed, "%sflush%d: %s\n", line, i, flush)
		}
		outcome := func(sls string) string {
			node := statetest.New(t, sls)
			node.Seed(map[string]string{"a/a": "0640 x\n", "a/b/c": "0644 x\n", "b/other": "0644 x\n"})
			must.Succeed(t, os.Link(node.Dir+"/a/a", node.Dir+"/b/c"))
			setACL(t, node.Dir+"/a/a", "access")
			setACL(t, node.Dir+"/a/b/c", "access")
			setACL(t, node.Dir+"/b", "default")
			statuses := slices.DeleteFunc(statetest.Statuses(node.Apply()), func(line string) bool { return strings.Contains(line, "flush") })
			files := node.FilesExactly()
			for name, described := range files {
				files[name] = described[:strings.LastIndex(described, "]")] // without the time
			}
			return strings.ReplaceAll(fmt.Sprintf("%q\n%q", statuses, files), node.Dir, "")
		}
		if together, apart := outcome(strings.Join(lines, "")), outcome(flushed.String()); together != apart {
			t.Fatalf("seed %d:\n%s\ntogether: %s\napart: %s", seed, strings.Join(lines, ""), together, apart)
		}
	}
}
