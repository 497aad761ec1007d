package e2e

import (
	"slices"
	"strings"
	"testing"

	"kmaster/test/harness"
)

// The last line of a completion, which tells the shell what else to offer.
const (
	nothingElse = ":4"
	anyFile     = ":0"
	anyFolder   = ":16"
)

// completes asks for the completion of the last word of line, which is empty if line ends in a space.
// A master gets little time to answer, so on a busy machine it takes several tries.
func completes(t *testing.T, w *harness.Workspace, line, want string) {
	t.Helper()
	words := strings.Split(line, " ")
	var got []string
	for range 10 {
		result := w.Run(words[0], append([]string{"__complete"}, words[1:]...)...).Expect(0)
		if strings.Count(result.Stderr, "\n") != 1 { // cobra's own line, which shells discard
			t.Errorf("%q said:\n%s", line, result.Stderr)
		}
		got = nil
		for candidate := range strings.Lines(result.Stdout) {
			word, _, _ := strings.Cut(strings.TrimSuffix(candidate, "\n"), "\t")
			got = append(got, word)
		}
		if slices.Equal(got, strings.Fields(want)) {
			return
		}
	}
	t.Errorf("%q: got %q, want %q", line, got, want)
}

func TestTheShellCompletesFromTheTree(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Write("top.sls.yaml", "matrix: {roles: {db: {}, web: {}}, providers: {gce: {}}}\n")
	for _, name := range []string{
		"states/base.sls", "states/web/init.sls", "states/web/tls.sls", "states/web/site.conf", "other/salt/top.sls", "other/salt/mail.sls",
		"states/$(touch x).sls", "states/two words.sls", "states/line\nbreak.sls", "states/\x1b[2J.sls", "states/-rf.sls",
	} {
		w.Write(name, "")
	}
	w.Write("other.yaml", "tree: other\n")
	w.Write("broken.yaml", "tre: other\n")
	for line, want := range map[string]string{
		"kmaster apply ":                               "base web web.tls :4",
		"kmaster render web.":                          "web.tls :4",
		"kmaster lint base ":                           "web web.tls :4",
		"kminion apply --tree other ":                  "mail :4",
		"kmaster apply --states other/salt ":           "mail :4",
		"kmaster apply --config other.yaml ":           "mail :4",
		"kmaster apply --config other.yaml --tree . b": "base :4",
		"kmaster apply --config broken.yaml ":          nothingElse,
		"kmaster apply --tree none ":                   nothingElse,
		"kmaster matrix --why b":                       "base :4",
		"kmaster render --role ":                       "db web :4",
		"kminion apply --provider ":                    "gce :4",
		"kmaster token create --role ":                 "db web :4",
		"kmaster users add alice --role ":              "admin operator viewer :4",
		"kmaster nodes -o ":                            "text json :4",
		"kminion run --drift ":                         "report repair off :4",
		"kminion run --log-format ":                    "text json :4",
		"kminion run --token ":                         nothingElse,
		"kminion run --data-dir ":                      anyFolder,
		"kmaster init ":                                anyFolder,
		"kmaster restore ":                             anyFile,
		"kmaster ping --config ":                       anyFile,
		"kmaster nodes show ":                          nothingElse,
	} {
		completes(t, w, line, want)
	}
	w.Env = []string{"KMINION_TREE=other", "KMINION_TRE=warned-of-elsewhere"}
	completes(t, w, "kminion apply ", "mail :4")
}

func TestTheShellCompletesFromTheMaster(t *testing.T) {
	c, _ := fleet(t, held, "w1")
	c.Join("db1", "--role", "db", "--provider", "gce")
	c.Kmaster("ping", "--target", "w1").Expect(0)
	open := detach(c, "--target", "w1")
	listed := jobs(c)
	for line, want := range map[string]string{
		"kmaster nodes show ":          "db1 w1 :4",
		"kmaster nodes set w":          "w1 :4",
		"kmaster nodes remove w1 ":     nothingElse,
		"kmaster exec --target ":       "db1 role:db provider:gce w1 :4",
		"kmaster nodes -t role:":       "role:db :4",
		"kmaster audit --node ":        "db1 w1 :4",
		"kmaster nodes set w1 --role ": "db :4",
		"kmaster users remove ":        "admin :4",
		"kmaster jobs show ":           listed[0].ID + " " + listed[1].ID + " :4",
		"kmaster jobs cancel ":         open + " :4",
		"kmaster rollback ":            listed[0].Revision[:12] + " :4",
		"kmaster masters remove ":      c.ListMasters()[0].ID + " :4",
	} {
		completes(t, c.Workspace, line, want)
	}
	// With this --wait, the harness would give up long before a completion that heeded it.
	for _, address := range []string{harness.FreeAddress(t), newListener(t).Addr().String()} {
		completes(t, c.Workspace, "kmaster nodes show --wait 1h --master "+address+" ", nothingElse)
	}
}
