package acl

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sys/unix"

	"kmaster/minion/host"
	"kmaster/minion/state"
)

const accessAttribute, defaultAttribute = "system.posix_acl_access", "system.posix_acl_default"

// lists is both lists of a path. Only a folder can have defaults.
type lists struct{ access, defaults list }

func (l lists) clone() lists { return lists{maps.Clone(l.access), maps.Clone(l.defaults)} }

// listsKey is the key of the fact that predicts a path's lists.
type listsKey string

// read returns the lists of a path without links, and its other attributes.
func read(view host.View, at string, info host.Info) (found lists, rest []host.Extended, err error) {
	all, err := host.ReadExtended(at)
	if err != nil && !host.IsMissing(err) { // a dry run has yet to make it
		return found, nil, err
	}
	found, err = lists{list{}, list{}}, nil
	for _, attribute := range all {
		switch string(attribute.Name) {
		case accessAttribute:
			found.access, err = decode(attribute.Value)
		case defaultAttribute:
			found.defaults, err = decode(attribute.Value)
		default:
			rest = append(rest, attribute)
		}
		if err != nil {
			return found, nil, fmt.Errorf("%s: %w", at, err)
		}
	}
	if predicted, known := host.Fact[lists](view, listsKey(at)); known {
		found = predicted.clone()
	}
	found.access.setMode(info.Mode)
	return found, rest, nil
}

// write proposes a path's lists.
func write(env *state.Env, at string, info host.Info, wanted lists, attributes []host.Extended) error {
	if !info.IsFile() && !info.IsDir() {
		// Opening a device has effects, and a socket cannot be opened, so no file step reaches them.
		env.Host.Act(host.Action{Run: func(context.Context, *host.Live) (host.Outcome, error) {
			if err := unix.Lsetxattr(at, accessAttribute, wanted.access.encode(), 0); err != nil {
				return host.Outcome{Unchanged: true}, fmt.Errorf("cannot change %s: %w", at, err)
			}
			return host.Outcome{}, nil
		}})
		return nil
	}
	attributes = slices.Clone(attributes)
	if len(wanted.access) > len(wanted.access.base()) {
		attributes = append(attributes, host.Extended{Name: []byte(accessAttribute), Value: wanted.access.encode()})
	}
	if len(wanted.defaults) > 0 {
		attributes = append(attributes, host.Extended{Name: []byte(defaultAttribute), Value: wanted.defaults.encode()})
	}
	// With a mask, the kernel sets the mode along with the list. Without one, the mode goes first, so that the owning
	// group never has the old mask's rights. The step for the mode is also what an undo records the path by.
	steps := []host.Step{
		host.SetExtended{Path: at, Attributes: attributes},
		host.SetAttributes{Path: at, Mode: info.Mode&host.ModeBits&^0o777 | wanted.access.mode(), Owner: host.NoOwner},
	}
	if wanted.access.groupClass().tag != mask {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := env.Host.Propose(step); err != nil {
			return err
		}
	}
	return nil
}
