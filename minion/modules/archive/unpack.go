package archive

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// unpack proposes every member that differs from what is there.
func (x *extraction) unpack(ctx context.Context) error {
	found, err := x.found.Fetched(x.env)
	if err == nil {
		err = x.prepareTarget()
	}
	if err != nil {
		return err
	}
	members := x.members
	// Only a new folder is as "./" says: that of a build must not close /opt, open it, or give it away.
	if _, err := x.env.Host.Stat(x.target); x.root != nil && host.IsMissing(err) {
		members = slices.Concat([]member{*x.root}, members)
	}
	data := &spool{archive: found.Content, members: x.listing.Members, dir: string(x.env.DataDir)}
	var names []string
	var folders []host.Step
	for _, m := range members {
		last, err := x.put(ctx, m, data)
		if err != nil {
			return err
		} else if last != nil {
			folders = append(folders, last)
		}
		if m.Name != "." && len(names) < int(x.TrimOutput) {
			names = append(names, m.Name)
		}
	}
	// Folders get their modes last, as one may be read-only.
	for _, step := range slices.Backward(folders) {
		if err := x.env.Host.Propose(step); err != nil {
			return err
		}
	}
	x.changes["extracted_files"] = names
	if x.SourceHashUpdate {
		if err := x.recordOrigins(); err != nil {
			return err
		}
	}
	if x.env.DryRun || data.unread == 0 {
		return nil
	}
	return data.fill(ctx) // within this state's time limit
}

func (x *extraction) prepareTarget() error {
	var doomed []string
	if x.CleanParent {
		doomed = []string{x.target}
	} else if x.Clean {
		doomed = x.topPaths()
	}
	for _, at := range doomed {
		if _, err := x.env.Host.Lstat(at); err == nil {
			if err := x.remove(at); err != nil {
				return err
			}
		}
	}
	if _, err := x.env.Host.Stat(x.target); !host.IsMissing(err) {
		return err
	}
	x.changes["directories_created"] = []string{x.Name}
	userOnly := files.OwnerOf(host.Owner{UID: x.owner.IDs().UID, GID: host.NoOwner.GID}) // as in Salt
	first := path.Join(x.target, x.tops[0])
	if x.root != nil {
		first = x.target
	}
	return files.MakeParents(x.env, first, true, userOnly, state.Mode{})
}

func (x *extraction) topPaths() []string {
	paths := make([]string, len(x.tops))
	for i, top := range x.tops {
		paths[i] = path.Join(x.target, top)
	}
	return paths
}

func (x *extraction) remove(at string) error {
	removed, _ := x.changes["removed"].([]string)
	x.changes["removed"] = append(removed, at)
	return x.env.Host.Propose(host.Remove{Path: at})
}

// confined follows the links in a path, those that the archive has made included, and refuses one that leaves the target.
func (x *extraction) confined(name string, m member) (string, error) {
	at, err := x.env.Host.Resolve(path.Join(x.target, name))
	if err == nil && !host.Within(at, x.target) {
		err = fmt.Errorf("the archive's member %q leads out of the folder through a link", m.Name)
	} else if err != nil {
		err = fmt.Errorf("cannot place the archive's member %q: %s", m.Name, err.Error()) // not to be taken for absence
	}
	return at, err
}

// clearWay returns the member's path, once its parents exist and nothing of another type is there.
func (x *extraction) clearWay(m member) (at string, existing *host.Info, err error) {
	if at, err = x.confined(path.Dir(m.Name), m); err != nil {
		return "", nil, err
	}
	at = path.Join(at, path.Base(m.Name))
	if err := files.MakeParents(x.env, at, true, x.ownerAt(path.Dir(m.Name)), state.Mode{}); err != nil {
		return "", nil, err
	}
	info, err := x.lookAt(at, m)
	switch {
	case host.IsMissing(err):
		return at, nil, nil
	case err != nil:
		return "", nil, err
	case info.Mode.Type() != m.Mode.Type() && !x.Force:
		return "", nil, fmt.Errorf("%s is in the way, and of another type than in the archive; set force: True to replace it", at)
	case info.Mode.Type() != m.Mode.Type():
		return at, nil, x.remove(at)
	case info.IsDir():
		at, err = x.confined(m.Name, m)
	}
	return at, &info, err
}

// put proposes one member. For a folder it also returns the step to take once its content is in place.
func (x *extraction) put(ctx context.Context, m member, data *spool) (last host.Step, err error) {
	at, existing, err := x.clearWay(m)
	if err != nil || existing != nil && x.Options.keepOld {
		return nil, err
	}
	draft, mode, owner := x.env.Host, x.modeOf(m), x.ownerOf(ctx, m)
	attributes := host.SetAttributes{Path: at, Mode: mode, Owner: owner}
	if existing != nil {
		same, err := x.sameContent(at, *existing, m)
		if err != nil || (same && (existing.IsLink() || existing.Mode&host.ModeBits == mode) && owner.Or(existing.Owner) == existing.Owner) {
			return nil, err
		} else if same {
			return attributes, nil
		}
	}
	switch {
	case m.Mode.IsDir() && mode&0o700 == 0o700:
		return nil, draft.Propose(host.MakeDir(attributes))
	case m.Mode.IsDir():
		return attributes, draft.Propose(host.MakeDir{Path: at, Mode: mode | 0o700, Owner: owner})
	case !m.Mode.IsRegular():
		return nil, draft.Propose(host.MakeLink{Path: at, Target: m.Link, Owner: owner})
	}
	if err := draft.Propose(host.WriteFile{Path: at, Content: data.content(ctx, m), Mode: mode, Owner: owner}); err != nil {
		return nil, err
	}
	return nil, draft.Propose(host.SetTimes{Path: at, Modified: m.Modified})
}

func (x *extraction) modeOf(m member) fs.FileMode {
	switch {
	case !m.NoMode && x.Options.masked:
		return m.Mode.Perm() &^ x.env.Umask
	case !m.NoMode && (!m.Zip || x.ExtractPerms || x.LikeUnzip || x.Options.given):
		return m.Mode & host.ModeBits
	case m.Mode.IsDir():
		return 0o777 &^ x.env.Umask
	}
	return 0o666 &^ x.env.Umask
}

// ownerAt returns the state's owner, if it applies to a path within the target.
func (x *extraction) ownerAt(name string) files.Owner {
	if x.OwnershipOn != "" && !host.Within(path.Join(x.Name, name), path.Clean(x.OwnershipOn)) {
		return files.Owner{}
	}
	return x.owner
}

// ownerOf follows tar and Salt: for root, what the state leaves open is as in the archive, by name or else by number.
func (x *extraction) ownerOf(ctx context.Context, m member) host.Owner {
	wanted := x.ownerAt(m.Name).IDs()
	if m.Zip || x.Options.noSameOwner || os.Geteuid() != 0 {
		return wanted
	}
	recorded := host.Owner{UID: m.UID, GID: m.GID}
	if user, err := accounts.LookupUser(ctx, x.env.Host.View, m.User); m.User != "" && err == nil {
		recorded.UID = user.UID
	}
	if group, err := accounts.LookupGroup(ctx, x.env.Host.View, m.Group); m.Group != "" && err == nil {
		recorded.GID = group.GID
	}
	return wanted.Or(recorded)
}

// enforceOwner gives the user and group everything below the top-level names, on every run.
func (x *extraction) enforceOwner() error {
	if x.owner.IDs() == host.NoOwner {
		return nil
	}
	visit := func(name string, info host.Info, _ int) error {
		changes, err := files.SetAttributes(x.env, name, info, x.owner, state.Mode{})
		if len(changes) > 0 {
			x.changes["updated ownership"] = true
		}
		return err
	}
	roots := x.topPaths()
	if x.OwnershipOn != "" {
		roots = []string{x.OwnershipOn}
	} else if x.root != nil { // the folder is the archive's too, but not what else is in it
		info, err := x.env.Host.Lstat(x.target)
		if err == nil {
			err = visit(x.target, info, 0)
		}
		if err != nil {
			return err
		}
	}
	for _, at := range roots {
		info, err := x.env.Host.Lstat(at)
		if err == nil {
			err = visit(at, info, 0)
		}
		if err == nil && info.IsDir() {
			err = files.Walk(x.env.Host.View, at, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
