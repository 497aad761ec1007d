package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// checkout is what an existing clone holds.
type checkout struct {
	head, branch string // empty if there is no commit, or no branch
	url          string
	commit       string // the wanted one in full, if it has been fetched
	dirty        bool
	refs         refs
}

func (c client) inspect(ctx context.Context, remote, wanted string) (checkout, error) {
	var err error
	ask := func(args ...string) (output string) {
		if err == nil {
			output, _, err = c.ask(ctx, args...)
		}
		return output
	}
	now := checkout{
		head:   ask("rev-parse", "--quiet", "--verify", "HEAD"),
		branch: strings.TrimPrefix(ask("symbolic-ref", "--quiet", "HEAD"), "refs/heads/"),
		url:    ask("config", "--local", "--get", "remote."+remote+".url"),
		commit: ask("rev-parse", "--quiet", "--verify", wanted+"^{commit}"),
		dirty:  ask("status", "--porcelain", "--untracked-files=no", "--ignore-submodules") != "",
		refs:   parseRefs(ask("show-ref", "--heads", "--tags")),
	}
	return now, err
}

// mayConflict says why a dry run cannot know whether git will move the checkout; "" if it can.
func (c checkout) mayConflict(env *state.Env, dir string) string {
	if c.dirty || env.Host.Pending(dir) {
		return "only git can tell whether the local changes in " + dir + " are in the way"
	}
	return ""
}

// work is the commands of an update, and what they change.
type work struct {
	client
	commands []process.Command
	changes  report.Changes
	unsure   string
}

func (w *work) run(args ...string) { w.commands = append(w.commands, w.command(args...)) }

func (l *latest) update(ctx context.Context, git client, want revision) (state.Plan, error) {
	now, err := git.inspect(ctx, l.Remote, want.commit)
	if err != nil {
		return state.Plan{}, err
	}
	want.commit = cmp.Or(now.commit, want.commit)
	w := &work{client: git, changes: report.Changes{}}
	l.setRemote(w, l.Remote, now.url)
	switching := l.Branch != "" && l.Branch != now.branch
	moving := switching || (l.UpdateHead && (now.head != want.commit || (now.dirty && l.ForceReset == "true")))
	if newTags := l.compareTags(w, now, want); newTags || now.commit == "" || (moving && want.branch != "") {
		l.fetch(w, now, want)
	}
	if moving {
		if err := l.move(ctx, w, now, want, switching); err != nil {
			return state.Plan{}, err
		}
	} else if err := l.fetchMissingSubmodules(ctx, w, now); err != nil {
		return state.Plan{}, err
	}
	if git.env.Host.Pending(l.Target) && (moving || l.ForceReset == "true") {
		w.unsure = "an earlier state changes files in " + l.Target
	}
	if len(w.commands) == 0 {
		plan := l.upToDate(now.head)
		plan.Unsure = w.unsure
		return plan, nil
	}
	act(git.env, l.Target, action(w.commands), want.commit+l.Branch)
	return state.Plan{Comment: "Update " + l.Target + " from " + withoutCredentials(l.Name), Changes: w.changes, Unsure: w.unsure}, nil
}

// fetchMissingSubmodules makes up for submodules that an earlier run failed to fetch, or was not asked for.
func (l *latest) fetchMissingSubmodules(ctx context.Context, w *work, now checkout) error {
	if now.dirty {
		w.env.Note("It has local changes")
	}
	if !l.Submodules || !l.UpdateHead {
		return nil
	}
	return w.catchUpSubmodules(ctx)
}

// catchUpSubmodules updates the submodules if any is missing or behind.
func (w *work) catchUpSubmodules(ctx context.Context) error {
	status, _, err := w.ask(ctx, "submodule", "status", "--recursive")
	// git never updates a submodule that opts out, so that one would seem to be behind for ever.
	_, optsOut, optErr := w.ask(ctx, "config", "--file", ".gitmodules", "--get-regexp", `\.update$`, "^none$")
	for line := range strings.Lines(status) {
		if !optsOut && (line[0] == '-' || line[0] == '+') {
			w.changes["submodules"] = "updated"
			w.commands = append(w.commands, w.updateSubmodules())
			break
		}
	}
	return cmp.Or(err, optErr)
}

// compareTags deletes the tags that the server lacks, and reports whether it has any to fetch.
func (l *latest) compareTags(w *work, now checkout, want revision) bool {
	if l.Depth > 0 {
		return false
	}
	differing := func(from refs, differs func(name string) bool) (names []any) {
		for _, name := range slices.Sorted(maps.Keys(from)) {
			if tag, isTag := strings.CutPrefix(name, "refs/tags/"); isTag && !strings.HasSuffix(tag, "^{}") && differs(name) {
				names = append(names, tag)
			}
		}
		return names
	}
	if gone := differing(now.refs, func(name string) bool { return want.all[name] == "" }); l.SyncTags && gone != nil {
		w.changes["deleted_tags"] = gone
		for _, tag := range gone {
			w.run("update-ref", "-d", "refs/tags/"+tag.(string))
		}
	}
	if fresh := differing(want.all, func(name string) bool { return now.refs[name] != want.all[name] }); l.FetchTags && fresh != nil {
		w.changes["new_tags"] = fresh
	}
	return w.changes["new_tags"] != nil
}

func (l *latest) fetch(w *work, now checkout, want revision) {
	branches, tags, force := "*", "*", ""
	args := []string{"fetch", "--no-tags"} // with --quiet, it would not say that it refused a rewritten branch
	if l.Depth > 0 {
		branches = want.branch
		// Cutting the history again would hide that the move is a fast-forward.
		if l.ForceReset != "" {
			args = append(args, "--depth", strconv.Itoa(l.Depth))
		}
	}
	if l.Depth > 0 || !l.FetchTags {
		tags = want.tag
	}
	if l.ForceFetch || l.Depth > 0 {
		force = "+"
	}
	args = append(args, "--", l.Remote)
	if branches != "" {
		args = append(args, force+"refs/heads/"+branches+":refs/remotes/"+l.Remote+"/"+branches)
	}
	if tags != "" {
		args = append(args, "+refs/tags/"+tags+":refs/tags/"+tags)
	}
	w.run(args...)
	if now.commit == "" {
		w.changes["fetched"] = want.commit
		if !want.advertised || force == "" || l.ForceReset == "" {
			w.unsure = "only a fetch shows whether " + want.commit + " follows from what is here"
		}
	}
}

// move switches to the wanted branch and brings it to the wanted commit, refusing to lose what no force allows.
func (l *latest) move(ctx context.Context, w *work, now checkout, want revision, switching bool) error {
	base, resets := now.head, l.ForceReset != ""
	if now.dirty && !resets && (!switching || !l.ForceCheckout) {
		return fmt.Errorf("%s has local changes; force_reset: True would discard them", l.Target)
	}
	if switching {
		w.changes["local branch"] = report.Changes{"old": now.branch, "new": l.Branch}
		args := []string{"checkout", "--quiet"}
		if resets || l.ForceCheckout {
			args = append(args, "--force")
		}
		base = now.refs["refs/heads/"+l.Branch]
		if base == "" {
			w.run(append(args, "-b", l.Branch, want.commit, "--")...)
		} else {
			w.run(append(args, l.Branch, "--")...)
		}
	}
	switch {
	case resets:
		w.run("reset", "--quiet", "--hard", want.commit, "--")
	case base != "" && now.commit != "":
		if _, follows, err := w.ask(ctx, "merge-base", "--is-ancestor", base, want.commit); err != nil || !follows {
			return cmp.Or(err, fmt.Errorf("moving %s from %s to %s is not a fast-forward; force_reset: True would allow it", l.Target, base, want.commit))
		}
		fallthrough
	default:
		w.run("merge", "--quiet", "--ff-only", want.commit)
	}
	if now.head != want.commit {
		w.changes["revision"] = report.Changes{"old": now.head, "new": want.commit}
	}
	if now.dirty {
		w.changes["forced update"] = true
	}
	w.commands = append(w.commands, l.finish(w.client, want, switching || now.branch != "")...)
	return nil
}
