package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// This file is where secrets are taken out of a report. There are three ways, each stronger than the last:
//
//   - To mask is to replace the known texts of the secrets. Every text of every report is masked, by Mask.
//   - To scrub is to mask, and also to replace whatever may be made from a secret, such as a hash or a piece of one.
//     All that a state reports is scrubbed if it has used a secret. The renderer knows how; see Renderer.Scrub.
//   - To hide is to leave out a whole diff. That is done for such a state, and for each file that has held a secret.
//
// secret_files.go keeps track of those files. private.go is about another matter: text that only root may read.

// Mask keeps the secrets of a pillar, and credentials in URLs, out of a report.
type Mask struct{ secrets value.Mask }

// MaskOf returns the mask for a node's pillar.
func MaskOf(pillar *value.Dict) Mask { return Mask{value.MaskOf(pillar)} }

// The user's part goes too: many servers take a token in its place.
var urlCredentials = regexp.MustCompile(`(?i)\b(https?://)[^/\s"']*@`)

// Text returns a masked text.
func (m Mask) Text(text string) string {
	text = m.secrets.Text(text)
	if strings.Contains(text, "@") && strings.Contains(text, "://") {
		return urlCredentials.ReplaceAllString(text, "${1}"+value.Masked+"@")
	}
	return text
}

// Report masks every text of a report.
func (m Mask) Report(node *report.Node) { node.MapTexts(m.Text) }

const hiddenText = "<hidden: a secret was used>"

// label returns a state's ID as it may be shown.
func (r *run) label(chunk *sls.Chunk) string {
	if chunk.Sensitive && r.Mode != Preview {
		return r.Renderer.Scrub(chunk.ID)
	}
	return chunk.ID
}

// hideSecrets hides the diffs of each state that read a secret, and of every other state on a file that has or had one.
// Masking is not enough for those: the lines around an edit may hold a secret that is encoded, or out of date.
// All else that such a state reports is scrubbed.
func (r *run) hideSecrets() {
	if r.Mode == Preview {
		return // nothing of the results is shown
	}
	for _, t := range r.finished { // while their names are whole
		r.markPrivate(t)
	}
	for _, t := range r.tasks { // a guard may have kept it from planning
		if t.sensitive && r.secrets.files != nil && t.namesContent() {
			r.secrets.files[r.fileOf(t.Chunk.Name)] = true
		}
	}
	files := slices.Collect(maps.Keys(r.secrets.files))
	if r.Journal != nil {
		files = append(files, r.Journal.Secrets()...)
	}
	if len(files) == 0 && r.Renderer.SecretReads() == 0 {
		return
	}
	names := r.nameMask()
	for _, t := range r.finished {
		t.result.comment = names.Replace(t.result.comment)
		if t.sensitive || r.touchesSecret(t, files) {
			t.result.comment = r.Renderer.Scrub(t.result.comment)
			t.result.changes = report.Mapping{Text: r.Renderer.Scrub, Diff: func(any) any { return hiddenText }}.Changes(t.result.changes)
			if t.FormerValue != "" && t.result.changes[t.FormerValue] != nil {
				t.result.changes[t.FormerValue] = hiddenText
			}
		}
	}
	r.forgetSecrets()
	r.errors, r.warnings = r.Renderer.ScrubProblems(r.errors.Err()), r.Renderer.ScrubProblems(r.warnings.Err())
	for _, t := range r.finished {
		if t.Chunk.Sensitive {
			shown, scrub := *t.Chunk, r.Renderer.Scrub
			shown.ID, shown.Name, shown.Module, shown.Function = t.label, scrub(shown.Name), scrub(shown.Module), scrub(shown.Function)
			t.shown = &shown
		}
	}
}

// nameMask scrubs the IDs and names of sensitive states where other states mention them.
func (r *run) nameMask() *strings.Replacer {
	var pairs []string
	for _, t := range r.tasks {
		for _, text := range []string{t.Chunk.ID, t.Chunk.Name} {
			if t.Chunk.Sensitive && r.Renderer.Scrub(text) != text {
				pairs = append(pairs, text, r.Renderer.Scrub(text))
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// touchesSecret reports whether a state writes or copies one of the secret files, or has a command or a call that names one.
func (r *run) touchesSecret(t *task, files []string) bool {
	if len(t.result.changes) == 0 && t.result.succeeded() {
		return false
	}
	return r.isSecret(t.Chunk.Name) || r.copiesSecret(t) || slices.ContainsFunc(r.secrets.wrote[t], r.isSecret) ||
		(t.Subject == state.Call || t.RunsCommand()) && namesAny(t.Chunk, files)
}

func namesAny(chunk *sls.Chunk, files []string) bool {
	return slices.ContainsFunc(value.Texts(value.NewList(chunk.Name, chunk.Args)), func(text string) bool {
		return slices.ContainsFunc(files, func(file string) bool { return strings.Contains(text, file) })
	})
}
