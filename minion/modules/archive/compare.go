package archive

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

// extraction is the plan of one state.
type extraction struct {
	*extracted
	env     *state.Env
	target  string // Name, with links followed
	owner   files.Owner
	found   *source.Found // nil until the source has been looked for
	listing listing
	members []member // named relative to the target, each name once
	tops    []string
	root    *member // the archive's entry for the target itself, if it has one
	trusted bool    // skip_files_list_verify has skipped the look at the files
	changes report.Changes
}

func (e *extracted) begin(ctx context.Context, env *state.Env) (*extraction, error) {
	x := &extraction{extracted: e, env: env, changes: report.Changes{}}
	var err error
	if x.target, err = env.Host.Resolve(e.Name); err != nil {
		return nil, err
	}
	if info, err := env.Host.Stat(x.target); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", e.Name)
	}
	x.owner, err = e.Resolve(ctx, env)
	return x, err
}

// needsUnpacking reports whether the archive has to be unpacked.
func (x *extraction) needsUnpacking(ctx context.Context) (bool, error) {
	x.listing = x.cachedListing()
	if x.isUnverifiedDownload() && x.listing.Checksum != "" && !x.Overwrite && !x.SourceHashUpdate {
		if needed, err := x.compare(); err == nil && !needed {
			return false, nil
		}
	}
	if err := x.locate(ctx); err != nil {
		return false, err
	}
	return x.compare()
}

func (x *extraction) compare() (bool, error) {
	if err := x.arrange(); err != nil {
		return false, err
	}
	if x.SkipListCheck && x.SourceHashUpdate && x.Hash != "" {
		origins, err := x.readOrigins()
		x.trusted = !slices.ContainsFunc(x.tops, func(top string) bool { return origins[top] != x.listing.Checksum })
		if err != nil || x.trusted {
			return false, err
		}
	}
	if x.Overwrite && (x.Clean || x.CleanParent) {
		return true, nil
	}
	closely := x.Overwrite
	if x.SourceHashUpdate && !closely {
		origins, err := x.readOrigins()
		if err != nil {
			return false, err
		}
		for _, top := range x.tops {
			checksum, recorded := origins[top]
			if !recorded {
				return true, nil
			}
			closely = closely || checksum != x.listing.Checksum
		}
	}
	for _, m := range x.members {
		at := path.Join(x.target, m.Name)
		info, err := x.lookAt(at, m)
		if host.IsMissing(err) || (err == nil && info.Mode.Type() != m.Mode.Type()) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		if closely && !x.Options.keepOld {
			if same, err := x.sameContent(at, info, m); err != nil || !same {
				return true, err
			}
		}
	}
	return false, nil
}

// lookAt lets a link to a folder stand for a folder, as /lib does on most systems.
func (x *extraction) lookAt(at string, m member) (host.Info, error) {
	if info, err := x.env.Host.Stat(at); m.Mode.IsDir() && err == nil && info.IsDir() {
		return info, nil
	}
	return x.env.Host.Lstat(at)
}

func (x *extraction) sameContent(at string, info host.Info, m member) (bool, error) {
	if !info.IsFile() {
		return info.IsDir() || info.Target == m.Link, nil
	}
	content, err := x.env.Host.Open(at)
	if err != nil {
		return false, err
	}
	return content.Equal(host.Content{Size: m.Size, Hash: m.Hash})
}

// arrange gives the members their places. As with tar, the last of a name wins.
func (x *extraction) arrange() error {
	byName, position, tops := map[string]member{}, map[string]int{}, map[string]bool{}
	x.members, x.root = nil, nil
	for _, m := range x.listing.Members {
		if m.Zip && x.Options.notForZip != "" {
			return arguments.Unsupported("options", "the option %s is not supported for a zip archive", x.Options.notForZip)
		}
		place, err := x.Options.place(m.Name)
		if err != nil {
			return err
		}
		if m.Mode.IsRegular() && m.Link != "" { // a hard link becomes a copy
			original, ok := byName[path.Clean("/"+m.Link)]
			if !ok || original.Mode.IsDir() {
				return fmt.Errorf("the archive's member %q is a hard link to %q, which is not a file in it", m.Name, m.Link)
			}
			original.Name = m.Name
			m = original
		}
		byName[path.Clean("/"+m.Name)] = m
		if m.Mode.IsDir() && path.Clean(m.Name) == "." && x.Options.strip == 0 {
			x.root = new(m)
			x.root.Name = "."
		}
		m.Name = place
		if place == "" {
			continue
		}
		if at, seen := position[place]; seen {
			x.members[at] = m
		} else {
			position[place], x.members = len(x.members), append(x.members, m)
		}
		top, _, nested := strings.Cut(place, "/")
		tops[top] = tops[top] || nested || m.Mode&fs.ModeDir != 0
	}
	x.tops = slices.Sorted(maps.Keys(tops))
	switch {
	case len(x.members) == 0:
		return errors.New("the archive has nothing to unpack; check the source, --strip-components and --exclude")
	case x.EnforceToplevel && (len(x.tops) > 1 || !tops[x.tops[0]]):
		return errors.New("the archive is not one folder; set enforce_toplevel: False to unpack it anyway")
	}
	return nil
}
