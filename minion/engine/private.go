package engine

import (
	"errors"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/base/keyscan"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// privacy is what a state has had to do with the text of files that are not world-readable.
type privacy struct {
	quoted []string // the files whose text its changes may hold
	quotes bool     // one of them is private
	read   bool     // it has read a private file
	erred  bool     // its comment has a parser's or a program's words, which may quote what it read
}

// notePlan looks at the files of a plan as they were, and as it leaves them. A state with nothing to report costs nothing.
func (r *run) notePlan(t *task, env *state.Env, plan state.Plan, err error) {
	if r.Mode == Preview || err == nil && len(env.Host.Steps()) == 0 && len(plan.Changes) == 0 && plan.Failure == "" && !env.NotesQuote() {
		return
	}
	r.noteReads(t)
	quoted, private := env.Quoted()
	t.privacy.quoted = append(t.privacy.quoted, quoted...)
	t.privacy.quotes = t.privacy.quotes || private || anyPrivate(r.Host.View(), quoted) || anyPrivate(env.Host.View, quoted) ||
		slices.ContainsFunc(quoted, r.wasPrivate) || anyKey(r.Host.View(), quoted) || anyKey(env.Host.View, quoted)
	if err == nil {
		r.noteOpening(env.Host)
	}
	_, skips := errors.AsType[state.Skip](err)
	t.privacy.erred = t.privacy.erred || env.NotesQuote() || plan.Failure != "" || plan.Unsure != "" && len(t.options.CheckCmd) > 0 ||
		err != nil && !skips && !host.IsMissing(err) && !errors.Is(err, host.ErrStaged)
}

// noteOpening remembers what was private before a plan's steps, since it still is after a dry run.
func (r *run) noteOpening(draft *host.Draft) {
	before := r.Host.View()
	for _, step := range draft.Steps() {
		var from, to string
		switch step := step.(type) {
		case host.SetAttributes:
			from, to = step.Path, step.Path
		case host.WriteFile:
			from, to = step.Path, step.Path
		case host.Move:
			from, to = step.From, step.To
		default:
			continue
		}
		if info, err := before.Lstat(from); err == nil && (info.IsDir() && info.Mode&0o001 == 0 || !before.WorldReadable(from) || r.wasPrivate(from)) {
			if r.secrets.closed == nil {
				r.secrets.closed = map[string]bool{}
			}
			r.secrets.closed[to] = true
		}
	}
}

func (r *run) wasPrivate(name string) bool {
	if len(r.secrets.closed) == 0 {
		return false
	}
	for name = r.fileOf(name); path.IsAbs(name) && name != "/"; name = path.Dir(name) {
		if r.secrets.closed[name] {
			return true
		}
	}
	return false
}

// noteActions is notePlan for what a plan's actions have done.
func (r *run) noteActions(t *task, draft *host.Draft, outcome result) {
	if t.Subject == state.Call {
		r.noteReads(t)
	}
	t.privacy.erred = t.privacy.erred || draft.HasActions() && (!outcome.succeeded() || t.QuotesOutput())
}

func (r *run) noteReads(t *task) {
	if t.ReadsOnlyCredentials {
		return
	}
	for _, name := range r.Host.TakeOpened() {
		t.privacy.read = t.privacy.read || !host.Within(name, string(r.DataDir)) && !r.Host.View().WorldReadable(name)
		if t.privacy.read {
			return
		}
	}
}

func anyPrivate(view host.View, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return !view.WorldReadable(name) })
}

// anyKey looks at whole files, since a diff may have a few lines from the middle of a key.
func anyKey(view host.View, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		if info, err := view.Stat(name); err != nil || !info.IsFile() {
			return false
		}
		content, err := view.Open(name)
		return err == nil && keyscan.Holds(content.Size, content.Open)
	})
}

// markPrivate marks the parts of a state's report that are only for root. It comes at the end of the run, since a later
// state may have closed the file or a folder above it.
func (r *run) markPrivate(t *task) {
	out := t.result
	if len(out.changes) == 0 && !t.privacy.erred {
		return
	}
	show, hide := DiffChoice(t.Chunk)
	if show {
		return
	}
	if hide {
		out.changes = report.Mapping{Diff: hideLines}.Changes(out.changes)
	}
	p := t.privacy
	private := p.quotes || anyPrivate(r.Host.View(), p.quoted) || p.read && (len(p.quoted) > 0 || t.Subject == state.Call)
	command := t.RunsCommand()
	out.privateChanges = (private || hide || command) && len(out.changes) > 0
	// A state that is a command has the output in its changes, and the others have it in their errors.
	out.privateComment = p.erred && (private || p.read || command && t.Subject != state.Command)
}

// hideLines heeds show_changes: False for the functions that leave it to the engine. A diff of one line is a remark.
func hideLines(diff any) any {
	if text, ok := diff.(string); ok && strings.Contains(text, "\n") {
		return files.HiddenDiff
	}
	return diff
}
