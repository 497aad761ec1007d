package upgrade

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"kmaster/internal/salt/value"
	"kmaster/minion/store/journal"
	"kmaster/minion/system/grains"
	"kmaster/test/harness"
	"kmaster/test/must"
)

const password = "throwaway password"

var tree = map[string]string{
	"top.sls.yaml": `
certificates:
  web: {ca: services, target: 'role:web', common_name: '{id}', usages: [server]}
shared_keys:
  signing: {target: 'role:web'}
triggers:
  on-release: {event: 'app/released', run: check}
base:
  'role:web': [web]
  'role:db': [db]
`,
	"pillar/top.sls": "base: {'*': [site]}\n",
	"states/web.sls": `
{% set host = salt['environ.get']('HOST') %}
config:
  file.managed:
    - name: {{ host }}/app.conf
    - contents: release {{ pillar.release }}, {{ pillar.password }}
    - mode: '0640'
reload:
  cmd.run:
    - name: test ! -e "$HOST/broken" && echo reloaded >> "$HOST/reloads"
    - onchanges: [file: config]
ca:
  pki.ca: [name: {{ host }}/ca.crt, ca: services]
signing-key:
  pki.shared_key: [name: {{ host }}/signing.key, key: signing]
{% if pillar.release == 1 %}
first-release:
  file.managed: [name: {{ host }}/first.conf, contents: first]
{% elif pillar.release == 3 %}
migrate:
  cmd.run:
    - name: touch "$HOST/migrating"; while test -e "$HOST/migrating"; do sleep 0.02; done; echo migration failed; false
{% endif %}
`,
	"states/db.sls": `
{% if not salt['file.file_exists']('/etc/db.off') %}
/etc/db.conf:
  file.managed: [contents: '{{ pillar.size }}', makedirs: true, mode: '0644']
{% endif %}
{% if pillar.size == 'huge' %}
too-large:
  test.fail_without_changes: []
{% elif pillar.get('replica') %}
/etc/replica.conf:
  file.managed: [contents: '{{ pillar.replica }}', mode: '0644']
{% endif %}
`,
	"states/check.sls": "ping: {salt.function: [name: test.ping, tgt: w2]}\n",
	"states/zone.sls": `
zone:
  file.managed:
    - name: {{ salt['environ.get']('HOST') }}/zone
    - contents: serial {{ salt['dnsutil.serial']('example', update=True) }}
`,
	// The serial is past any that the date gives.
	"grains.json": `{"dnsserial_example": 4000000000}`,
}

// recording is a site whose cluster is being taken through its history.
type recording struct {
	site
	notes
	master, w1, w2 *harness.Process
}

// record makes a fixture with the current programs. TestEveryFixtureOpens takes up each thing that it leaves unfinished.
func record(t *testing.T) fixture {
	t.Helper()
	r := &recording{site: newSite(t)}
	r.notes = notes{Dir: r.site.Dir, Address: r.address}
	r.startCluster()
	r.converge()
	stop(r.master) // which writes a snapshot, so what follows is only in the log
	r.master = r.startMaster("master")
	r.leaveUnfinished()
	r.leaveRebootPending()
	r.leaveCustomGrains()
	data, err := json.MarshalIndent(r.notes, "", " ")
	must.Succeed(t, err)
	must.Succeed(t, os.WriteFile(r.Path(notesFile), data, 0o644))
	return capture(t, r.site.Dir)
}

func stop(daemon *harness.Process) {
	daemon.Signal(syscall.SIGTERM)
	daemon.Wait().Expect(0)
}

func (r *recording) token(flags ...string) string {
	return r.kmaster(append([]string{"token", "create"}, flags...)...).Expect(0).Line()
}

func (r *recording) startCluster() {
	r.master = r.startMaster("master")
	r.Write("admin.yaml", r.Read("master/admin.yaml"))
	r.kmaster("users", "add", "alice", "--role", "operator", "--target", "role:web").Expect(0)
	r.Write("token", r.token("--role", "spare", "--ttl", decades))
	r.w1 = r.startMinion("w1", "--token", r.token("--role", "web", "--provider", "gce"))
	r.w2 = r.startMinion("w2", "--token", r.token("--role", "db"))
	r.w1.Await("connected")
	r.w2.Await("connected")

	// Only a cluster that has had a second master keeps lists of them.
	other := harness.FreeAddress(r.t)
	second := r.Start("kmaster", "serve", "--data-dir", r.t.TempDir(), "--listen", other, "--join", r.address, "--token", r.token("--for", "master"))
	lists := func(listed bool) func() bool {
		return func() bool {
			return strings.Contains(r.Read("minions/w1/masters.json"), other) == listed && strings.Contains(r.Read("minions/w2/masters.json"), other) == listed
		}
	}
	second.Await("gets a vote")
	must.Eventually(r.t, "the nodes know the second master", lists(true))
	r.kmaster("masters", "remove", other).Expect(0)
	must.Eventually(r.t, "the nodes forget the second master", lists(false))
	second.Kill()
}

func (r *recording) converge() {
	encrypt := exec.Command(harness.Program(r.t, "kmaster"), "secret", "encrypt", "--recipient", r.kmaster("secret", "key").Expect(0).Line())
	encrypt.Stdin, encrypt.Env = strings.NewReader(password), r.Env
	ciphertext, err := encrypt.Output()
	must.Succeed(r.t, err)
	r.Write("pillar/site.sls", "release: 1\nsize: small\npassword: "+string(ciphertext))
	for name, text := range tree {
		r.Write(name, text)
	}
	r.Write("host/reloads", "")
	r.keepReport(r.apply("--set", "size=medium").Expect(0).Report("w1=changed w2=changed"))
	var workflow struct{ Job string }
	r.kmaster("run", "check", "--yes", "-o", "json").Expect(0).Decode(&workflow)
	r.keep("jobs", "show", workflow.Job)
	r.keep("triggers", "list")
	r.Write(eventsFile, r.kmaster("events", "-o", "json").Expect(0).Stdout)
	r.Write("inventory.json", r.kmaster("nodes", "export", "--target", "w2").Expect(0).Stdout)
	r.Run("kminion", "apply", "zone", "--data-dir", "local", "--grains", "grains.json").Expect(0)
}

// The first release's fixture has none of these.
const (
	eventsFile      = "events.json"
	rebootJournal   = "minions/rebooting/journal"
	customGrainsDir = "minions/custom"
)

var rebootReactor = journal.Reactor{Module: "system", ID: "reboot", Name: "reboot"}

// leaveRebootPending writes the journal itself, since no program may be asked to reboot the machine of a test.
func (r *recording) leaveRebootPending() {
	must.Succeed(r.t, os.Mkdir(filepath.Dir(r.Path(rebootJournal)), 0o700))
	log := must.Get(journal.Read(r.Path(rebootJournal)))
	log.AddPending(journal.PendingReaction{Reactor: rebootReactor, Cause: "kernel"})
	log.NoteBoot(rebootReactor, "first")
	must.Succeed(r.t, log.Close())
}

func (s site) grainFiles() grains.Files { return grains.Files{DataDir: s.Path(customGrainsDir)} }

// leaveCustomGrains writes the record itself, since a tree's _grains need Python.
func (r *recording) leaveCustomGrains() {
	must.Succeed(r.t, os.Mkdir(r.Path(customGrainsDir), 0o700))
	custom := value.NewDict()
	custom.Set("rack", "r7")
	must.Succeed(r.t, r.grainFiles().Keep(custom))
}

func (r *recording) keep(args ...string) {
	r.Answers = append(r.Answers, answer{args, r.ask(args...)})
}

func (r *recording) keepReport(report harness.Report) { r.keep("jobs", "show", report.ID) }

// leaveUnfinished leaves w2 with an undone job and a plan. w1 has a pending reaction, and has the result of a job that
// the master has yet to hear of and to roll back.
func (r *recording) leaveUnfinished() {
	r.keepReport(r.apply("--target", "w2", "--set", "size=huge", "--rollback").Expect(1).Report("w2=rolled-back"))
	r.apply("--target", "w2", "--set", "size=medium", "--set", "replica=planned", "--dry-run", "--save-plan", "plan.json").Expect(0).Report("w2=changed")
	r.Write("host/broken", "")
	r.keepReport(r.apply("--target", "w1", "--set", "release=2").Expect(1).Report("w1=failed"))

	watcher := r.startAs("admin", "apply", "--target", "w1", "--set", "release=3", "--rollback")
	r.Await("host/migrating")
	watcher.Kill()
	r.OpenJob = strings.TrimPrefix(r.glob("minions/w1/undo/*")[0], "minions/w1/undo/")
	for _, listing := range []string{"nodes list", "users list", "token list", "revisions", "secret key", "audit"} {
		r.keep(strings.Fields(listing)...)
	}
	key, err := age.GenerateX25519Identity()
	must.Succeed(r.t, err)
	r.Write("backup.key", key.String())
	r.kmaster("backup", "backup.age", "--recipient", key.Recipient().String()).Expect(0)

	r.master.Kill()
	must.Succeed(r.t, os.Remove(r.Path("host/migrating")))
	r.w1.Await("job=" + r.OpenJob + " status=failed")
	stop(r.w1)
	stop(r.w2)
}
