package upgrade

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"kmaster/internal/api/revision"
	"kmaster/minion/savedplan"
	"kmaster/minion/store"
	"kmaster/minion/undo"
	"kmaster/server/keys"
	"kmaster/server/sealed"
	"kmaster/test/harness"
	"kmaster/test/must"
)

var addFixture = flag.Bool("add-fixture", false, "store what the current programs write as the next fixture")

// format is one thing with a version of its own.
type format struct {
	name  string
	files string // a pattern
	// within hands change the parts of a file that have this format, and stores what it returns. Nil is the whole file.
	within func(s site, name string, change func([]byte) []byte)
	mark   string // a regular expression whose group is the version: digits, or one byte
	// open returns what is said of the site once a part has been changed to this.
	open func(s site, part []byte) string
}

const (
	inJSON  = `"version": ?(\d+)`
	inProto = `(?s)^\x08(.)`
	inLine  = `^[a-z-]+ (\d+)`
	raftLog = "master/raft/raft.db"
)

// otherFormats are those of the master and the workstation.
var otherFormats = []format{
	{"master folder", "master/format", nil, inLine, startsMaster},
	{"seal key", "master/seal.key", nil, inLine, startsMaster},
	{"Raft command", raftLog, lastCommand, inProto, startsMaster},
	{"membership", raftLog, membership, inProto, startsMaster},
	{"snapshot", "master/raft/snapshots/*/state.bin", snapshot, `(?s)^\x02\x08(.)`, startsMaster},
	{"sealed value", raftLog, sealedCAKey, `(?s)^(.)`, func(s site, part []byte) string {
		key, err := keys.LoadSealKey(s.Path("master/seal.key"))
		must.Succeed(s.t, err)
		_, err = key.Open("CA key", part)
		return fmt.Sprint(err)
	}},
	{"manifest", "master/blobs/[^.]*", nil, `(?s)^\x08(.)\x12`, func(_ site, part []byte) string {
		_, err := revision.ReadManifest("", func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(part)), nil })
		return fmt.Sprint(err)
	}},
	{"result detail", "master/results/[^.]*", firstDetail, inProto, decodesDetail},

	{"backup", "backup.age", decrypted, inLine, runs("kmaster restore backup.age --identity backup.key --data-dir restored")},
	{"plan", "plan.json", nil, inJSON, runs("kmaster --config admin.yaml apply --plan plan.json")},
	{"inventory", "inventory.json", nil, inJSON, runs("kmaster diff . . --inventory inventory.json")},
	{"ciphertext", "pillar/site.sls", nil, `kmsecret(\d+)_`, runs("kmaster render --role db")},
	{"token", "token", nil, `^km(\d+)\.`, func(s site, part []byte) string {
		return refusal(s.Start("kminion", "run", "--master", s.address, "--data-dir", s.t.TempDir(), "--token", string(part)))
	}},
}

// newestOf has the formats that a new cluster also writes in an older version. Its CA is sealed at cluster version 1.
var newestOf = map[string]int{"sealed value": sealed.Format}

// minionFormat tests an entry of the layout in minion/store.
type minionFormat struct {
	name    string
	entry   store.Entry
	dataDir string // a pattern
	mark    string
	open    func(s site, part []byte) string
}

var minionFormats = []minionFormat{
	{"minion folder", store.Format, "minions/w1", inLine, startsMinion},
	{"minion folder, without the daemon", store.Format, "minions/w1", inLine, appliesIn("minions/w1")},
	{"identity", store.Identity, "minions/*", inJSON, startsMinion},
	{"known masters", store.Masters, "minions/*", inJSON, startsMinion},
	{"outbox", store.Outbox, "minions/*", inProto, startsMinion},
	{"desired state", store.Desired, "minions/*", inProto, startsMinion},
	{"repair hold", store.RepairHold, "minions/*", inLine, startsMinion},
	{"apply sequence", store.RepairSequence, "minions/*", inLine, startsMinion},
	{"undoable job", store.Undoable, "minions/*", inJSON, startsMinion},
	{"journal", store.Journal, "minions/*", inJSON, appliesIn("minions/w1")},
	{"ledger", store.Ledger, "minions/*", inJSON, appliesIn("minions/w1")},
	{"DNS serials", store.DNSSerials, "local", inJSON, appliesIn("local")},
	{"custom grains", store.CustomGrains, customGrainsDir, inJSON, func(s site, _ []byte) string {
		_, err := s.grainFiles().Base("custom")
		return fmt.Sprint(err)
	}},
	{"undo log", store.UndoLog, "minions/*", inJSON, discardsUndo},
	{"undo progress", store.UndoProgress, "minions/*", inJSON, discardsUndo},
	{"plan key", store.PlanKey, "minions/*", inLine, func(s site, _ []byte) string {
		_, err := savedplan.LoadKey(store.Dir(s.Path("minions/w2")), true)
		return fmt.Sprint(err)
	}},
}

func (m minionFormat) format() format {
	return format{m.name, m.dataDir + "/" + m.entry.Pattern(), nil, m.mark, m.open}
}

func allFormats() []format {
	all := slices.Clone(otherFormats)
	for _, m := range minionFormats {
		all = append(all, m.format())
	}
	return all
}

// covered lists the other files of a master's data folder. Each goes by the version of its folder or its neighbour.
var covered = []string{"master/admin.yaml", "master/raft/snapshots/*/meta.json"}

func TestEveryVersionInTheMinionsLayoutIsTested(t *testing.T) {
	t.Parallel()
	var inFixtures []string
	for _, name := range committed(t) {
		inFixtures = append(inFixtures, versionsIn(t, load(t, name))...)
	}
	for _, entry := range store.Entries() {
		if entry.Version() == 0 || entry == store.PendingRestart { // that needs systemd, so minion/system/systemd tests it
			continue
		}
		at := slices.IndexFunc(minionFormats, func(m minionFormat) bool { return m.entry == entry })
		if at < 0 {
			t.Errorf("%s is not in minionFormats: see docs/upgrades.md", entry.Spec().Name)
		} else if version := fmt.Sprint(minionFormats[at].name, " ", entry.Version()); !slices.Contains(inFixtures, version) {
			t.Errorf("no fixture has %q: have record write it, and add a fixture", version)
		}
	}
}

func TestFormats(t *testing.T) {
	t.Parallel()
	current := record(t)
	if *addFixture {
		add(t, current)
	}
	t.Run("every file has a format", func(t *testing.T) { expectAllListed(t, current) })
	t.Run("every version has a fixture", func(t *testing.T) { expectFixtures(t, current) })
	refuses := func(f format, files fixture, known int) {
		t.Run("a newer "+f.name+" is refused untouched", func(t *testing.T) {
			t.Parallel()
			f.expectRefusal(t, files, known)
		})
	}
	for _, f := range otherFormats {
		refuses(f, current, newestOf[f.name])
	}
	for _, m := range minionFormats {
		files := current
		if m.entry == store.Undoable { // only an earlier release writes it
			files = load(t, committed(t)[0])
		}
		refuses(m.format(), files, m.entry.Version())
	}
}

func expectAllListed(t *testing.T, current fixture) {
	patterns := slices.Clone(covered)
	for _, f := range otherFormats {
		patterns = append(patterns, f.files)
	}
	for _, entry := range store.Entries() {
		patterns = append(patterns, "minions/*/"+entry.Pattern(), "local/"+entry.Pattern())
	}
	for name, file := range current {
		folder, _, _ := strings.Cut(name, "/")
		matches := func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }
		if slices.Contains([]string{"master", "minions", "local"}, folder) && !file.Mode.IsDir() && !slices.ContainsFunc(patterns, matches) {
			t.Errorf("%s is in no table of formats: see docs/upgrades.md", name)
		}
	}
}

func expectFixtures(t *testing.T, current fixture) {
	missing := versionsIn(t, current)
	for _, name := range committed(t) {
		kept := versionsIn(t, load(t, name))
		missing = slices.DeleteFunc(missing, func(version string) bool { return slices.Contains(kept, version) })
	}
	if len(missing) > 0 {
		t.Errorf("no fixture has %q: run go test ./test/upgrade -run TestFormats -add-fixture", missing)
	}
}

func versionsIn(t *testing.T, files fixture) (versions []string) {
	s, _ := openCopy(t, files)
	for _, f := range allFormats() {
		f.visit(s, func(part []byte, version int, _ func(int) []byte) []byte {
			versions = append(versions, fmt.Sprint(f.name, " ", version))
			return part
		})
	}
	return slices.Compact(versions)
}

// visit replaces each part of this format by what choose returns. It is given the part, its version, and a way
// to change that.
func (f format) visit(s site, choose func(part []byte, version int, withVersion func(int) []byte) []byte) {
	change := func(part []byte) []byte {
		at := regexp.MustCompile(f.mark).FindSubmatchIndex(part)
		if at == nil {
			return part
		}
		version, err := strconv.Atoi(string(part[at[2]:at[3]]))
		isByte := err != nil
		if isByte {
			version = int(part[at[2]])
		}
		return choose(part, version, func(other int) []byte {
			mark := []byte(strconv.Itoa(other))
			if isByte {
				mark = []byte{byte(other)}
			}
			return slices.Concat(part[:at[2]], mark, part[at[3]:])
		})
	}
	if f.within == nil {
		s.editFiles(f.files, change)
		return
	}
	for _, name := range s.glob(f.files) {
		f.within(s, name, change)
	}
}

// expectRefusal gives each part the version after the newest that the program reads. That is known or, if that is 0,
// the part's own.
func (f format) expectRefusal(t *testing.T, files fixture, known int) {
	s, _ := openCopy(t, files)
	var version int
	var changed []byte
	f.visit(s, func(_ []byte, found int, withVersion func(int) []byte) []byte {
		version = cmp.Or(known, found)
		changed = withVersion(version + 1)
		return changed
	})
	if changed == nil {
		t.Fatalf("no version is found in %s", f.files)
	}
	before := capture(t, s.Dir)
	want := regexp.MustCompile(fmt.Sprintf(`(version|format) %d\b.* reads .*\b%d\b.*upgrade`, version+1, version))
	if said := f.open(s, changed); !want.MatchString(said) {
		t.Errorf("want both versions and what to upgrade, in: %s", said)
	}
	after := capture(t, s.Dir)
	for name, file := range after {
		if was := before[name]; was == nil || !bytes.Equal(was.Data, file.Data) {
			t.Errorf("%s was written", name)
		}
	}
	for name := range before {
		if after[name] == nil {
			t.Errorf("%s was removed", name)
		}
	}
}

func refusal(program *harness.Process) string {
	result := program.Wait().Expect(1)
	return result.Stdout + result.Stderr
}

func startsMaster(s site, _ []byte) string { return refusal(s.serve("master")) }

func startsMinion(s site, _ []byte) string { return refusal(s.startMinion("w1")) }

func appliesIn(dataDir string) func(site, []byte) string {
	return runs("kminion apply zone --data-dir " + dataDir)
}

func runs(command string) func(site, []byte) string {
	words := strings.Fields(command)
	return func(s site, _ []byte) string { return refusal(s.Start(words[0], words[1:]...)) }
}

func discardsUndo(s site, _ []byte) string {
	return fmt.Sprint(undo.Discard(s.Path(s.glob("minions/w2/undo*/*/progress")[0] + "/..")))
}
