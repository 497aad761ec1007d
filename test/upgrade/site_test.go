package upgrade

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

const (
	notesFile = "notes.json"
	// decades is the life of certificates and tokens: nearly that of the CA.
	decades = "166440h"
	// stagingRoot is the same text wherever a fixture lies, as it must be: the names of a staged node's files follow from it.
	stagingRoot = "/proc/self/cwd/staged"
)

// notes is what a fixture says of itself.
type notes struct {
	Dir, Address string // where it was made
	OpenJob      string // whose result w1 has yet to deliver
	Answers      []answer
}

// answer is what a command printed with -o json.
type answer struct {
	Args   []string
	Output any
}

// site is a workspace in which a fixture is made or opened.
type site struct {
	*harness.Workspace
	t       *testing.T
	address string
}

func newSite(t *testing.T) site {
	t.Helper()
	s := site{harness.NewWorkspace(t), t, harness.FreeAddress(t)}
	var err error
	s.Dir, err = filepath.EvalSymlinks(s.Dir) // as the minion records paths
	must.Succeed(t, err)
	s.Env = []string{"HOST=" + s.Path("host"), "PATH=/usr/bin:/bin"} // the developer's own would be among the grains
	return s
}

func (s site) serve(dir string) *harness.Process {
	s.t.Helper()
	return s.Start("kmaster", "serve", "--data-dir", dir, "--listen", s.address, "--certificate-life", decades, "--keep-days", "36500")
}

func (s site) startMaster(dir string) *harness.Process {
	s.t.Helper()
	master := s.serve(dir)
	master.Await("serving")
	return master
}

// startMinion stages w2, and lets any other node run commands.
func (s site) startMinion(id string, flags ...string) *harness.Process {
	s.t.Helper()
	if id == "w2" {
		flags = append(flags, "--root", stagingRoot)
	}
	return s.Start("kminion", append([]string{"run", "--master", s.address, "--id", id, "--data-dir", "minions/" + id}, flags...)...)
}

func (s site) startAs(user string, args ...string) *harness.Process {
	s.t.Helper()
	return s.Start("kmaster", append([]string{"--config", user + ".yaml"}, args...)...)
}

// kmaster runs a command with a copy of the first admin.yaml.
func (s site) kmaster(args ...string) harness.Result {
	s.t.Helper()
	return s.startAs("admin", args...).Wait()
}

// apply has the fixture's tree applied, and waits for nodes that are still connecting.
func (s site) apply(flags ...string) harness.Result {
	s.t.Helper()
	return s.kmaster(append([]string{"apply", "-o", "json", "--wait", "1m"}, flags...)...)
}

func (s site) ask(args ...string) (output any) {
	s.t.Helper()
	s.kmaster(append(args, "-o", "json")...).Expect(0).Decode(&output)
	return output
}

func (s site) glob(pattern string) []string {
	s.t.Helper()
	names, err := fs.Glob(os.DirFS(s.Dir), pattern)
	must.Succeed(s.t, err)
	return names
}

// openCopy returns a site with a fixture in it.
func openCopy(t *testing.T, files fixture) (site, notes) {
	t.Helper()
	s, made := newSite(t), notes{}
	unpack(t, files, s.Dir)
	must.Succeed(t, json.Unmarshal(files[notesFile].Data, &made))
	s.moveIn(made)
	return s, made
}

// checksum is where a log says how much of it was synced. Without that, it can be edited.
var checksum = regexp.MustCompile(`^\{"synced":"[^"]*",`)

// moveIn rewrites what a real upgrade leaves the same: the paths and owner of managed files, and the master's address.
func (s site) moveIn(made notes) {
	moved := strings.NewReplacer(made.Dir, s.Dir, made.Address, s.address)
	move := func(data []byte) string { return moved.Replace(checksum.ReplaceAllString(string(data), "{")) }
	for _, pattern := range []string{"*.yaml", "minions/*/masters.json", "minions/*/journal*", "minions/*/undo*/*/progress"} {
		s.editFiles(pattern, func(data []byte) []byte { return []byte(move(data)) })
	}
	for _, pattern := range []string{"local/ledger*", "minions/*/ledger*", "minions/*/undo*/*/log"} {
		s.editFiles(pattern, func(data []byte) []byte { return s.adopt(move(data)) })
	}
}

// adopt gives the paths in a ledger or an undo log to whoever runs the test.
func (s site) adopt(lines string) []byte {
	info, err := os.Stat(s.Dir)
	must.Succeed(s.t, err)
	owner := info.Sys().(*syscall.Stat_t)
	var adopted bytes.Buffer
	decoder := json.NewDecoder(strings.NewReader(lines))
	for decoder.UseNumber(); decoder.More(); {
		var line map[string]any
		must.Succeed(s.t, decoder.Decode(&line))
		if line["mode"] != nil {
			line["uid"], line["gid"] = owner.Uid, owner.Gid
		}
		for _, key := range []string{"original", "left"} {
			if snapshot, _ := line[key].(map[string]any); snapshot["exists"] == true {
				snapshot["owner"] = map[string]uint32{"UID": owner.Uid, "GID": owner.Gid}
			}
		}
		must.Succeed(s.t, json.NewEncoder(&adopted).Encode(line))
	}
	return adopted.Bytes()
}

func (s site) editFiles(pattern string, change func([]byte) []byte) {
	s.t.Helper()
	for _, name := range s.glob(pattern) {
		must.Succeed(s.t, os.WriteFile(s.Path(name), change([]byte(s.Read(name))), 0))
	}
}
