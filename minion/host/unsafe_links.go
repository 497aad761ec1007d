package host

import (
	"fmt"
	"os"
	"path"
)

// link is a symbolic link that a lookup has followed.
type link struct {
	path  string
	owner int
}

// unsafeLinkError is a link with which its owner could lead root to something that is not theirs.
type unsafeLinkError struct {
	link
	target string
}

func (e *unsafeLinkError) Error() string {
	return fmt.Sprintf("refusing to follow the link %s: it belongs to uid %d, and leads to %s, which does not; "+
		"name that path itself, remove the link, or give it to root with chown -h", e.path, e.owner, e.target)
}

// Trusted reports whether a user is root or the minion's own, whose links and folders cannot be an attack on it.
func Trusted(uid int) bool { return uid == 0 || uid == os.Geteuid() }

// firstUnsafeLink finds a link whose owner has neither its target nor the folder that holds, or would hold, the target.
// With that folder they could as well have moved the target to where the link is.
func (v View) firstUnsafeLink(links []link) *unsafeLinkError {
	for _, l := range links {
		target, info, err := v.walk(l.path, true)
		if target == "" || err == nil && info.Owner.UID == l.owner {
			continue // a link that cannot be resolved fails by itself
		}
		folder := target
		for found := false; !found; found = err == nil || folder == "/" {
			folder = path.Dir(folder)
			_, info, err = v.walk(folder, true)
		}
		if err != nil || info.Owner.UID != l.owner {
			return &unsafeLinkError{l, target}
		}
	}
	return nil
}

// resolvedThrough finds the unsafe link by which Resolve has led the draft to a canonical path.
func (v View) resolvedThrough(at string) *unsafeLinkError {
	if own, ok := v.files.(*layer); ok {
		for _, unsafeLink := range own.unsafeLinks {
			if Within(at, unsafeLink.target) {
				return unsafeLink
			}
		}
	}
	return nil
}

// RefuseUnsafeLinks fails if a path leads through another user's link to something that is not theirs.
// Steps and reads are checked by themselves; this is for a path that is handed to a program.
func (v View) RefuseUnsafeLinks(name string) error { return v.refuseUnsafeLinks(name, true) }

func (v View) refuseUnsafeLinks(name string, follow bool) error {
	var links []link
	at, _, _ := v.trace(name, follow, &links) // the caller meets any other fault itself
	return v.refuseLinks(at, links)
}

func (v View) refuseLinks(at string, links []link) error {
	if unsafeLink := v.firstUnsafeLink(links); unsafeLink != nil {
		return unsafeLink
	}
	if unsafeLink := v.resolvedThrough(at); unsafeLink != nil {
		return unsafeLink
	}
	return nil
}

// refuseRead keeps what only root may read from being copied or shown through a link of either kind.
func (v View) refuseRead(at string, info Info, links []link) error {
	err := v.refuseLinks(at, links)
	switch open := info.Mode&0o004 != 0; {
	case err != nil && (!open || !v.WorldReadable(at)):
		return err
	case !open && v.mayBeHardLinked(at, info):
		return hardLinkError(at, info)
	}
	return nil
}

// mayBeHardLinked reports whether a user who does not own a file can have given it this one of its names.
func (v View) mayBeHardLinked(at string, file Info) bool {
	if file.shared == (inode{}) {
		return false
	}
	folder, err := v.host.pending.lstat(path.Dir(at)) // as it was before the state, which may be taking it over
	if err != nil {
		return false
	}
	if !Trusted(folder.Owner.UID) && folder.Owner.UID != file.Owner.UID {
		return true
	}
	return file.Owner.UID == 0 && (folder.Mode&0o002 != 0 || folder.Mode&0o020 != 0 && folder.Owner.GID != 0)
}

func hardLinkError(at string, file Info) error {
	return fmt.Errorf("refusing to use %s: it is a hard link to a file of uid %d, in a folder that another user can write to; "+
		"remove it, or replace it by a copy", at, file.Owner.UID)
}

// refuseHardLinks keeps a change of attributes from reaching, through a hard link that another user made, a file that lies elsewhere.
// Steps that cover all the names of a file reach nothing else.
func (h *Host) refuseHardLinks(steps []Step) error {
	type suspect struct {
		at   string
		info Info
	}
	var suspects []suspect
	names, seen := map[inode]int{}, map[string]bool{}
	for _, step := range steps {
		switch step.(type) {
		case SetAttributes, SetTimes:
			at := PathsOf(step)[0]
			if info, err := h.pending.lstat(at); err == nil && info.shared != (inode{}) && !seen[at] {
				seen[at] = true
				names[info.shared]++
				if h.View().mayBeHardLinked(at, info) {
					suspects = append(suspects, suspect{at, info})
				}
			}
		}
	}
	for _, s := range suspects {
		if names[s.info.shared] < s.info.names {
			return hardLinkError(s.at, s.info)
		}
	}
	return nil
}
