package host

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"syscall"
)

// Draft is what a state function plans against: a view of the host, plus the steps it has proposed so far.
// It has no way to carry those out.
type Draft struct {
	View
	proposed layer
	steps    []Step
}

// Steps returns the proposed steps, with canonical paths.
func (d *Draft) Steps() []Step { return d.steps }

// HasActions reports whether any step changes the running system.
func (d *Draft) HasActions() bool {
	return slices.ContainsFunc(d.steps, func(step Step) bool { _, ok := step.(Action); return ok })
}

// Act proposes an action.
func (d *Draft) Act(action Action) { d.steps = append(d.steps, action) }

// FlushEarlier carries out the pending steps of earlier states, and none of the draft's own. It is for a plan that is
// about to use something which does not see pending steps, such as a web server on this node.
func (d *Draft) FlushEarlier() error {
	d.exitIfAbandoned()
	if d.host.Settled() {
		return nil
	}
	return d.host.Flush()
}

// Propose adds a step, which later reads of the draft see. It refuses what the kernel would refuse,
// and a path through another user's link to something that is not theirs.
func (d *Draft) Propose(step Step) error {
	_, follows := step.(SetTimes)
	for _, name := range PathsOf(step) {
		if err := d.refuseUnsafeLinks(name, follows); err != nil {
			return err
		}
	}
	step, err := d.check(step)
	if err != nil {
		return err
	}
	if err := d.proposed.record(step); err != nil {
		return err
	}
	d.steps = append(d.steps, step)
	return nil
}

func (d *Draft) check(step Step) (Step, error) {
	var err error
	switch s := step.(type) {
	case WriteFile:
		s.Path, err = d.replaceable(s.Path)
		return s, err
	case MakeLink:
		s.Path, err = d.replaceable(s.Path)
		return s, err
	case MakeHardLink:
		return d.checkHardLink(s)
	case MakeNode:
		s.Path, err = d.replaceable(s.Path)
		return s, err
	case RemoveEmptyDir:
		if s.Path, _, err = d.walk(s.Path, false); s.Path == "/" {
			err = errors.New("refusing to remove /")
		}
		return s, err
	case MakeDir:
		if s.Path, err = d.replaceable(s.Path); err == nil {
			if _, missing := d.Lstat(s.Path); missing == nil {
				err = pathError("create folder", s.Path, syscall.EEXIST)
			}
		}
		return s, err
	case SetAttributes:
		s.Path, _, err = d.walk(s.Path, false)
		return s, err
	case SetTimes:
		s.Path, _, err = d.walk(s.Path, true)
		return s, err
	case Remove:
		s.Path, _, err = d.walk(s.Path, false)
		if s.Path == "/" {
			err = errors.New("refusing to remove /")
		}
		return s, err
	case Move:
		if s.From, _, err = d.walk(s.From, false); err == nil {
			s.To, err = d.replaceable(s.To)
		}
		if err == nil && Within(s.To, s.From) {
			err = fmt.Errorf("cannot move %s into itself", s.From)
		}
		if err == nil && !d.CanMove(s.From, s.To) {
			err = fmt.Errorf("cannot move %s to %s, which is on another file system", s.From, s.To)
		}
		return s, err
	}
	return step, nil
}

// CanMove reports whether a path is on the same file system as the folder of another.
func (d *Draft) CanMove(from, to string) bool {
	// The folders are compared, because on overlayfs a file has the device of its own layer.
	source, sourceErr := d.Stat(path.Dir(from))
	target, targetErr := d.Stat(path.Dir(to))
	return sourceErr == nil && targetErr == nil && source.Device == target.Device
}

// replaceable checks that a rename could put something at a path.
func (d *Draft) replaceable(name string) (string, error) {
	at, err := d.canonical(name, false)
	if err != nil {
		return "", err
	}
	if info, err := d.files.lstat(at); err == nil && info.IsDir() {
		return "", pathError("replace", name, syscall.EISDIR)
	}
	_, err = d.files.lstat(path.Dir(at))
	return at, err
}
