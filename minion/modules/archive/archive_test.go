package archive_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestEveryFormatUnpacks(t *testing.T) {
	entries := []string{"app/", "app/a=one", "app/link->a", "app/deep/b=two"}
	plain := tarOf(entries...)
	for format, archive := range map[string]string{
		"tar": plain, "gz": compress("gz", plain), "xz": compress("xz", plain), "zst": compress("zst", plain),
		"bz2": string(must.Get(os.ReadFile("testdata/app.tar.bz2"))), "zip": zipOf(entries...),
	} {
		t.Run(format, func(t *testing.T) {
			node := nodeWith(t, archive, "")
			node.Converges()
			node.ExpectFiles(map[string]string{
				"out": "0755/", "out/app": "0750/", "out/app/a": "0640 one", "out/app/link": "-> a", "out/app/deep": "0755/", "out/app/deep/b": "0640 two",
			})
		})
	}
}

func TestNamesAreTakenAsTarTakesThem(t *testing.T) {
	node := nodeWith(t, tarOf("./", "./v1/a=old", "./v1/a=new", "./v1/b=>./v1/a", "/v1/x/c=abs"), "tar_options: xz --strip-components 2, enforce_toplevel: false")
	node.Converges()
	node.ExpectFiles(map[string]string{"out": "0755/", "out/a": "0640 new", "out/b": "0640 new", "out/c": "0640 abs"})
}

func TestLaterStatesSeeTheFilesInAStagingRoot(t *testing.T) {
	node := statetest.New(t, `/opt: {archive.extracted: [source: 'salt://a']}
/opt/app/a: {file.append: [text: more]}
/copy: {file.managed: [source: /opt/app/b]}
again: {archive.extracted: [name: /opt, source: 'salt://a']}`)
	node.Job.Root = node.Dir
	node.Put("a", compress("gz", tarOf("app/a=one\n", "app/b=two")))
	node.Converges()
	node.ExpectFiles(map[string]string{"opt": "0755/", "opt/app": "0755/", "opt/app/a": "0640 one\nmore\n", "opt/app/b": "0640 two", "copy": "0644 two"})
}

func TestWhenAnArchiveIsUnpackedAgain(t *testing.T) {
	for arguments, want := range map[string]string{ // after an edit by hand, and after a new release
		"":                         "edited edited",
		"overwrite: true":          "v1 v2",
		"source_hash_update: true": "edited v2",
	} {
		node := nodeWith(t, tarOf("app/a=v1"), arguments)
		node.Converges()
		node.Seed(map[string]string{"out/app/a": "0640 edited"})
		node.Apply()
		got := node.Files()["out/app/a"][5:]
		node.Put("a", tarOf("app/a=v2"))
		node.Apply()
		got += node.Files()["out/app/a"][4:]
		if got != want {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
		node.Apply("ok x")
	}
}

func TestEditsOutliveRunsUntilTheirOwnArchiveChanges(t *testing.T) {
	node := statetest.New(t, `a: {archive.extracted: [name: $DIR, source: 'salt://a', source_hash_update: true]}
b: {archive.extracted: [name: $DIR, source: 'salt://b', source_hash_update: true]}
adopted: {archive.extracted: [name: $DIR, source: 'salt://c', source_hash_update: true]}`)
	for _, name := range []string{"a", "b", "c"} {
		node.Put(name, tarOf(name+" app/conf=v1"))
	}
	node.Seed(map[string]string{"c app/conf": "0640 v1"})
	node.Converges()
	node.Seed(map[string]string{"a app/conf": "0640 edited", "b app/conf": "0640 edited", "c app/conf": "0640 edited"})
	node.Apply("ok a", "ok b", "ok adopted")
	for _, version := range []string{"v2", "v1"} {
		node.Put("b", tarOf("b app/conf="+version))
		node.Apply("ok a", "changed b", "ok adopted")
		if files := node.Files(); files["a app/conf"] != "0640 edited" || files["b app/conf"] != "0640 "+version {
			t.Errorf("got %q", files)
		}
	}
}

func TestWhatIsInTheWay(t *testing.T) {
	archive, before := tarOf("app/a=new"), map[string]string{"out/app/a/old": "0644 x", "out/app/extra": "0644 x", "out/other": "0644 x"}
	for arguments, want := range map[string]string{"force: true": "x x", "clean: true": " x", "clean_parent: true": " "} {
		node := nodeWith(t, archive, arguments)
		node.Seed(before)
		node.Converges()
		files := node.Files()
		if got := strings.ReplaceAll(files["out/app/extra"]+" "+files["out/other"], "0644 ", ""); got != want || files["out/app/a"] != "0640 new" {
			t.Errorf("%s: got %q", arguments, files)
		}
	}
	node := nodeWith(t, archive, "")
	node.Seed(before)
	node.Refuses("$DIR/out/app/a is in the way")
}

func TestFaultyArchivesChangeNothing(t *testing.T) {
	good := compress("gz", tarOf("app/a=one"))
	for _, c := range [][3]string{
		{tarOf("app/a=x", "app/../../up=x"), "", "leads out of the folder"},
		{zipOf("app/a=x", "../up=x"), "", "leads out of the folder"},
		{tarOf("app/l->../..", "app/l/up=x"), "", "through a link"},
		{tarOf("app/l->.", "app/m->l/../..", "app/m/sub/"), "", "through a link"},
		{tarOf("app/l/", "app/l/up=x", "app/l->../.."), "", "through a link"},
		{tarOf("app/h=>../secret"), "", "not a file in it"},
		{tarOf("a/x=1", "b/x=1"), "", "enforce_toplevel"},
		{good[:len(good)-4], "", "cannot read salt://a"},
		{"<html>Not found</html>", "", "cannot read salt://a"},
		{good, "options: --strip-components=2", "nothing to unpack"},
		{good, "options: --transform=s/a/b/", "--transform=s/a/b/ is not supported"},
		{good, "archive_format: rar", "rar is not supported"},
	} {
		nodeWith(t, c[0], c[1]).Refuses(c[2])
	}
}

func TestALinkThatIsThereIsFollowedOnlyWithinTheTarget(t *testing.T) {
	node := nodeWith(t, tarOf("app/", "app/a=x"), "")
	node.Seed(map[string]string{"out/app": "-> ../elsewhere", "elsewhere": "0755/"})
	node.Refuses("through a link")

	node = nodeWith(t, tarOf("app/", "app/a=x"), "")
	node.Seed(map[string]string{"out/app": "-> real", "out/real": "0750/"})
	node.Converges()
	node.ExpectFiles(map[string]string{"out": "0755/", "out/app": "-> real", "out/real": "0750/", "out/real/a": "0640 x"})
}

func TestNoMixOfLinksEscapes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	name := func(elements ...string) string {
		parts := make([]string, 1+random.IntN(2))
		for i := range parts {
			parts[i] = elements[random.IntN(len(elements))]
		}
		return strings.Join(parts, "/")
	}
	for range 40 {
		entries := make([]string, 4)
		for i := range entries {
			entries[i] = name("a", "b") + []string{"/", "=x", "->" + name("..", "..", "a", "b", ".")}[random.IntN(3)]
		}
		node := nodeWith(t, tarOf(entries...), "enforce_toplevel: false, force: true")
		node.Seed(map[string]string{"a": "0600 kept"})
		node.Apply(statetest.Statuses(node.DryRun())...)
		for at, entry := range node.Files() {
			if !strings.HasPrefix(at, "out") && entry != "0600 kept" {
				t.Fatalf("%q made %s %s", entries, at, entry)
			}
		}
	}
}

func TestNothingIsDownloadedWhenNothingIsToBeDone(t *testing.T) {
	archive := compress("gz", tarOf("app/a=one"))
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		downloads.Add(1)
		fmt.Fprint(w, archive)
	}))
	defer server.Close()
	hash := fmt.Sprintf("source_hash: sha256=%x", sha256.Sum256([]byte(archive)))
	for arguments, want := range map[string]int32{
		hash: 1, hash + ", keep_source: false, source_hash_update: true": 1, "skip_verify: true": 1, hash + ", if_missing: $DIR": 0,
	} {
		downloads.Store(0)
		node := statetest.New(t, "x: {archive.extracted: [name: $DIR, source: '"+server.URL+"', "+arguments+"]}")
		node.Apply()
		node.DryRun("ok x")
		node.Apply("ok x")
		kept := must.Get(filepath.Glob(node.Job.DataDir + "/downloads/*"))
		if got := downloads.Load(); got != want || (len(kept) > 0 && strings.Contains(arguments, "keep_source")) {
			t.Errorf("%s: %d downloads, and %q are kept", arguments, got, kept)
		}
	}
}

func TestAnArchiveThatAnEarlierStateDownloads(t *testing.T) {
	archive := tarOf("app/a=one")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, archive) }))
	defer server.Close()
	node := statetest.New(t, fmt.Sprintf(`$DIR/a.tar: {file.managed: [source: '%s', source_hash: sha256=%x]}
$DIR: {archive.extracted: [source: $DIR/a.tar]}`, server.URL, sha256.Sum256([]byte(archive))))
	node.Converges()
}

func TestMemoryDoesNotGrowWithTheData(t *testing.T) {
	const size = 32 << 20
	node := nodeWith(t, compress("gz", tarOf("app/big="+strings.Repeat("0", size))), "")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	node.Apply("changed x")
	runtime.ReadMemStats(&after)
	file := must.Get(os.Open(node.Dir + "/out/app/big"))
	defer file.Close()
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > size/4 || must.Get(io.Copy(io.Discard, file)) != size {
		t.Errorf("%d bytes were allocated", allocated)
	}
}
