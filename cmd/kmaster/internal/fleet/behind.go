package fleet

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/api/client"
	"kmaster/internal/ui/console"
)

// whyBehind says what applying a checkout would take back of the revisions that nodes run, and how to get that. It is
// empty if the checkout lacks nothing. ours is the checkout as it was uploaded.
func (c checkout) whyBehind(ctx context.Context, master *client.Client, ours client.Revision, preview client.Preview) string {
	running := preview.Running
	if preview.FleetDefault != nil {
		running = append(slices.Clone(running), *preview.FleetDefault)
	}
	checked := map[string]bool{}
	for _, theirs := range running {
		if theirs.Commit == "" || checked[theirs.ID] || theirs.Content == ours.Content {
			continue
		}
		checked[theirs.ID] = true
		if why := c.whyBehindRevision(ctx, master, theirs); why != "" {
			return why
		}
	}
	return ""
}

func (c checkout) whyBehindRevision(ctx context.Context, master *client.Client, theirs client.Revision) string {
	runs := fmt.Sprintf("the fleet, which runs commit %s (revision %.12s, from %s)", shortHash(theirs.Commit), theirs.ID, theirs.User)
	switch c.Commit {
	case "":
		return fmt.Sprintf("the tree is in no git commit (%s), so it may be behind %s: apply from a checkout", c.whyNoCommit, runs)
	case theirs.Commit:
		if !theirs.Dirty {
			return ""
		}
		// With no commit since, nothing can have brought a colleague's edits here. One's own are work in progress.
		if user, err := master.WhoAmI(ctx); err == nil && user.Name == theirs.User {
			return ""
		}
		return fmt.Sprintf("the checkout is behind %s with changes that were not committed: have them committed, and pull", runs)
	}
	count, err := c.git(ctx, "rev-list", "--count", "--end-of-options", c.Commit+".."+theirs.Commit, "--")
	missing, _ := strconv.Atoi(count)
	if err == nil && (missing == 0 || c.hasChangesOf(ctx, theirs.Commit)) || c.hasHadContent(ctx, theirs, err == nil) {
		return ""
	}
	if shallow, _ := c.git(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		if c.isCutOffAt(ctx, theirs.Commit) {
			return ""
		}
		return fmt.Sprintf("the checkout is a shallow clone, and may be behind %s: run `git fetch --unshallow`, and pull", runs)
	}
	if err != nil {
		return fmt.Sprintf("the checkout may be behind %s, as that commit is not here: pull, or fetch and merge its branch", runs)
	}
	return fmt.Sprintf("the checkout is %s behind %s: pull, or merge that commit", console.Count(missing, "commit"), runs)
}

// isCutOffAt reports whether a commit is the parent of one at which a shallow clone's history ends.
func (c checkout) isCutOffAt(ctx context.Context, commit string) bool {
	ends, _ := c.git(ctx, "rev-list", "--max-parents=0", c.Commit, "--") // none, if it fails
	return slices.ContainsFunc(strings.Fields(ends), func(end string) bool {
		object, _ := c.git(ctx, "cat-file", "commit", end)
		head, _, _ := strings.Cut(object, "\n\n")
		return slices.Contains(strings.Split(head, "\n"), "parent "+commit)
	})
}

// revisionToApply is ours, unless nodes run the very same files at a later commit. Those then keep that commit, so
// that other checkouts are still held to it.
func (c checkout) revisionToApply(ctx context.Context, ours client.Revision, preview client.Preview) string {
	for _, theirs := range preview.Running {
		if theirs.Content != ours.Content || !theirs.Applied || theirs.Commit == "" || theirs.Commit == c.Commit {
			continue
		}
		if _, err := c.git(ctx, "merge-base", "--is-ancestor", "--end-of-options", c.Commit, theirs.Commit); err == nil || c.Commit == "" {
			return theirs.ID
		}
	}
	return ours.ID
}
