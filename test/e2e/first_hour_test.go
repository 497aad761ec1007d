package e2e

import (
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/test/harness"
	"kmaster/test/must"
)

// A mistake is something that a new user does, and the one message that it must get.
type mistake struct {
	line        string // $NAME stands for a value of the mistakeSetup
	cause, next string // docs/troubleshooting.md must have the cause
	how         failureMode
}

type failureMode int

const (
	exits        failureMode = iota
	keepsTrying              // a daemon logs the message, and goes on
	unprivileged             // it is run by a user who is not root, and exits
)

// These start the lines of the table. $NEW is a folder of the line's own.
const (
	enrol   = "kminion run --data-dir $NEW --root $NEW.root --id w2 "
	again   = "kminion run --root $NEW.root "
	join    = "kmaster serve --config= --data-dir $NEW --listen 127.0.0.1:0 "
	command = "kmaster nodes "
	hasty   = command + "--wait 1s "
)

var mistakes = []mistake{
	{hasty + "--master $CLOSED", "nothing listens at", "start `kmaster serve`", exits},
	{enrol + "--master $CLOSED --token $TOKEN", "nothing listens at", "start `kmaster serve`", keepsTrying},
	{join + "--join $CLOSED --token $FOR_MASTER", "nothing listens at", "start `kmaster serve`", keepsTrying},
	{hasty + "--master $OTHER_INTERFACE", "nothing listens at", "--listen such as 0.0.0.0:4515", exits},
	{enrol + "--master $OTHER_INTERFACE --token $TOKEN", "nothing listens at", "--listen such as 0.0.0.0:4515", keepsTrying},
	{join + "--join $OTHER_INTERFACE --token $FOR_MASTER", "nothing listens at", "--listen such as 0.0.0.0:4515", keepsTrying},
	{command + "--master $WEB", "is not a kmaster master", "check that the port", exits},
	{enrol + "--master $WEB --token $TOKEN", "is not a kmaster master", "check that the port", exits},
	{join + "--join $WEB --token $FOR_MASTER", "is not a kmaster master", "check that the port", exits},
	{command + "--master $SECURE_WEB", "is not a kmaster master", "check that the port", exits},
	{enrol + "--master $SECURE_WEB --token $TOKEN", "is not a kmaster master", "check that the port", exits},
	{hasty + "--master $SILENT", "does not answer", "firewall", exits},
	{hasty + "--master $CURT", "closed the connection", "check that the port", exits},
	{enrol + "--master $CURT --token $TOKEN", "closed the connection", "check that the port", keepsTrying},
	{command + "--master 127.0.0.1", "is not HOST:PORT", "write it as", exits},
	{enrol + "--master https://$MASTER --token $TOKEN", "is not HOST:PORT", "write it as", exits},
	{join + "--join 4515 --token $FOR_MASTER", "is not HOST:PORT", "write it as", exits},
	{enrol + "--token $TOKEN", "no master is given", "pass --master", exits},
	{join + "--listen 4515", "is not HOST:PORT", "write it as", exits},
	{join + "--listen $MASTER", "the port is in use", "choose another with --listen", exits},
	{join + "--metrics-listen $MASTER", "the port is in use", "choose another with --metrics-listen", exits},

	{enrol + "--master $MASTER", "is not enrolled yet", "pass --token", exits},
	{enrol + "--master $MASTER --token $USED", "the token is used up", "kmaster token create", exits},
	{enrol + "--master $MASTER --token $EXPIRED", "the token expired", "kmaster token create", exits},
	{enrol + "--master $MASTER --token $REVOKED", "the token was revoked", "kmaster token create", exits},
	{enrol + "--master $MASTER --token $CUT", "malformed or cut short", "pass the whole line", exits},
	{enrol + "--master $MASTER --token $MISTYPED", "does not know this token", "copied exactly", exits},
	{enrol + "--master $MASTER --token $FOR_MASTER", "the token is for masters", "without --for master", exits},
	{enrol + "--master $MASTER --token $FOR_WEB", "the token is for IDs that match", "pass an --id", exits},
	{join + "--join $MASTER --token $TOKEN", "the token is for nodes", "--for master", exits},
	{join + "--join $MASTER --token $EXPIRED_FOR_MASTER", "the token expired", "kmaster token create --for master", exits},
	{join + "--join $MASTER --token $CUT", "malformed or cut short", "pass the whole line", exits},

	{command + "--config foreign.yaml --master $MASTER", "comes from another CA", "use the credentials of the cluster", exits},
	{enrol + "--master $MASTER --token $FOREIGN", "comes from another CA", "--master and --token belong together", exits},
	{join + "--join $MASTER --token $FOREIGN", "comes from another CA", "--join and --token belong together", exits},
	{again + "--master $MASTER --data-dir foreign", "comes from another CA", "pass a new --token", keepsTrying},

	{command + "--config ahead.yaml", "clock or the master's is wrong", "set the wrong one", exits},
	{command + "--config behind.yaml", "clock or the master's is wrong", "set the wrong one", exits},
	{enrol + "--master $AHEAD --token $FOREIGN", "clock or the master's is wrong", "set the wrong one", keepsTrying},
	{enrol + "--master $BEHIND --token $FOREIGN", "clock or the master's is wrong", "set the wrong one", keepsTrying},
	{again + "--master $AHEAD --data-dir ahead", "clock or the master's is wrong", "set the wrong one", keepsTrying},
	{again + "--master $BEHIND --data-dir behind", "clock or the master's is wrong", "set the wrong one", keepsTrying},
	{join + "--join $AHEAD --token $FOREIGN", "clock or the master's is wrong", "set the wrong one", exits},
	{join + "--join $BEHIND --token $FOREIGN", "clock or the master's is wrong", "set the wrong one", exits},

	{enrol + "--master $MASTER --token $TOKEN --id w1", "is already enrolled", "choose another --id", exits},
	{again + "--master $MASTER --data-dir minions/w1", "is in use by another", "its own --data-dir", exits},
	{join + "--data-dir master", "is in use by another", "its own --data-dir", exits},
	{"kminion apply --tree tree --root $NEW --data-dir master", "belongs to kmaster", "its own --data-dir", exits},
	{"kmaster serve", "no data folder is given", "pass --data-dir", exits},
	{again + "--master $MASTER --data-dir $LOCKED/data", "may not write to the data folder", "use sudo, or pass --data-dir", unprivileged},
	{"kminion apply --tree $OPEN --root $OPEN/root --data-dir $LOCKED/data", "may not write to the data folder", "use sudo, or pass --data-dir", unprivileged},
	{join + "--data-dir $LOCKED/data", "may not write to the data folder", "use sudo, or pass --data-dir", unprivileged},

	{"kmaster aply", "unknown command", `did you mean "apply"?`, exits},
	{"kminion rnu", "unknown command", `did you mean "run"?`, exits},
	{"kminion run --datadir x", "unknown flag", "did you mean --data-dir?", exits},
	{"kmaster serve --config misspelt.yaml", "unknown setting", `misspelt.yaml:2: unknown setting "datadir"; did you mean "data-dir"?`, exits},
	{"kminion run --config salt.yaml", "unknown setting", "the names of the flags that --help lists", exits},
	{"kmaster ping --wait 5", "is not a duration", "such as 30s", exits},
	{"kmaster apply", "is not a tree", "kmaster init", exits},
	{"kmaster render", "is not a tree", "kmaster init", exits},
	{"kminion apply --data-dir $NEW --root $NEW.root", "is not a tree", "--tree", exits},
	{"kminion apply --tree tree --data-dir $NEW --dry-run --root=", "--root is empty", "name a folder", exits},
	{"kminion run --data-dir $NEW --root=", "--root is empty", "name a folder", exits},
	{command + "--config=", "no credentials", "admin.yaml", exits},
	{command + "--config admin.yaml", "does not exist", "check the path", exits},
	{command + "--config master", "is a folder", "name the YAML file", exits},
	{command + "--config $LOCKED/admin.yaml", "may not read the config file", "use sudo, or a copy", unprivileged},
	{command + "--config damaged.yaml", "the credentials are damaged", "copy the whole file again", exits},
}

var (
	jargon = regexp.MustCompile(`(?i)rpc|x509|tls|transport|handshake|\bpem\b|dial tcp|listen tcp|\bEOF\b|context (deadline|cancel)|code =`)
	// The renewal of a certificate that a wrong clock makes due is a second task, with a log line of its own.
	aside = regexp.MustCompile(`level=INFO|^See '|cannot renew this node's`)
)

func TestEachFirstHourMistakeGetsOneMessageWithItsCauseAndTheNextStep(t *testing.T) {
	t.Parallel()
	s := newMistakeSetup(t)
	manual := readDoc(t, "troubleshooting.md")
	for i, m := range mistakes {
		var said string
		switch words := s.words(i, m.line); m.how {
		case exits:
			result := s.Run(words[0], words[1:]...).Expect(1)
			must.Equal(t, "stdout of "+m.line, result.Stdout, "")
			said = result.Stderr
		case keepsTrying:
			daemon := s.Start(words[0], words[1:]...)
			daemon.Await("will keep trying")
			daemon.Kill()
			said = daemon.Output()
		case unprivileged:
			said = s.failUnprivileged(t, words)
		}
		lines := slices.DeleteFunc(slices.Collect(strings.Lines(said)), aside.MatchString)
		if len(lines) != 1 || !strings.Contains(lines[0], m.cause) || !strings.Contains(lines[0], m.next) ||
			jargon.MatchString(strings.ReplaceAll(lines[0], s.Dir, "")) {
			t.Errorf("%s: want one plain line with %q and %q, got:\n%s", m.line, m.cause, m.next, said)
		}
		if !strings.Contains(manual, m.cause) {
			t.Errorf("docs/troubleshooting.md lacks %q", m.cause)
		}
	}
	must.Equal(t, "nodes", len(s.Nodes()), 1)
	if said := s.failUnprivileged(t, s.words(0, "kminion run --master $MASTER --data-dir $OPEN/data")); !strings.Contains(said, "kminion is not root") {
		t.Errorf("a minion that is not root said:\n%s", said)
	}
	s.Master.Await("only this machine can reach this master")
}

func TestAMinionTellsOfANewCauseAtOnce(t *testing.T) {
	t.Parallel()
	w, address, other := harness.NewWorkspace(t), harness.FreeAddress(t), newForeignCluster(t)
	minion := w.Start("kminion", "run", "--master", address, "--token", other.token(), "--data-dir", "data", "--id", "w1")
	minion.Await("nothing listens at")
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	other.serve(listener, 48*time.Hour)
	minion.Await("clock or the master's is wrong")
}

// A clock that is two to three months ahead still connects, but takes every certificate for one that is near its end.
func TestARenewalThatIsDueAtOnceNamesTheClock(t *testing.T) {
	t.Parallel()
	const skew = -75 * 24 * time.Hour
	w, listener, other := harness.NewWorkspace(t), newListener(t), newForeignCluster(t)
	other.serve(listener, skew)
	user := other.credentials(pki.User, skew)
	user.Master = listener.Addr().String()
	w.Write("user.yaml", string(succeed(user.Encode(""))))
	w.Run("kmaster", "whoami", "--config", "user.yaml").Expect(1, "warning: this machine's clock or the master's is wrong")
}

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
