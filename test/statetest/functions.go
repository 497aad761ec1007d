package statetest

import (
	"strings"
)

// Render returns all that a run says whose one SLS shows what a template gives, between < and >.
func (n *Node) Render(template string, dryRun bool) string {
	n.Put("main.sls", "{% set text %}"+template+"{% endset %}\nx: {test.show_notification: [text: {{ ('<' ~ text ~ '>') | tojson }}]}")
	return Describe(n.Run(n.T.Context(), dryRun))
}

// Answers checks, in dry runs, what calls such as "pkg.version('cron')" give in a template.
// For a call that must fail, the wanted answer is "error: " and a part of the message.
func (n *Node) Answers(calls map[string]string) {
	n.T.Helper()
	for call, answer := range calls {
		want, fails := strings.CutPrefix(answer, "error: ")
		if !fails {
			want = "<" + want + ">"
		}
		if got := n.Render("{{ salt."+call+" }}", true); !strings.Contains(got, want) {
			n.T.Errorf("%s: want %s in\n%s", call, want, got)
		}
	}
}
