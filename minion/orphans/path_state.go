package orphans

import (
	"io/fs"

	"kmaster/minion/host"
)

// pathState is what tells whether a path has been modified.
type pathState struct {
	Mode    fs.FileMode `json:"mode,omitempty"` // with the type
	UID     int         `json:"uid,omitempty"`
	GID     int         `json:"gid,omitempty"`
	Content string      `json:"content,omitempty"` // a file's SHA-256, or a link's target; empty for a download yet to be made
}

func attributesOf(info host.Info) pathState {
	return pathState{Mode: info.Mode, UID: info.Owner.UID, GID: info.Owner.GID, Content: info.Target}
}

func pathStateOf(view host.View, name string) (pathState, error) {
	info, err := view.Lstat(name)
	if err != nil {
		return pathState{}, err
	}
	now := attributesOf(info)
	if !info.IsFile() {
		return now, nil
	}
	content, err := view.Open(name)
	if err == nil && (content.Hash != "" || content.Size >= 0) {
		now.Content, err = content.SHA256()
	}
	return now, err
}

// differsIn names what is not as recorded, or returns "".
func (l pathState) differsIn(now pathState) string {
	switch {
	case l.Mode.Type() != now.Mode.Type():
		return "type"
	case l.Content != now.Content:
		return "content"
	case l.Mode != now.Mode:
		return "mode"
	case l.UID != now.UID || l.GID != now.GID:
		return "owner"
	}
	return ""
}

func (l pathState) kind() string {
	switch l.Mode.Type() {
	case fs.ModeDir:
		return "folder"
	case fs.ModeSymlink:
		return "link"
	default:
		return "file"
	}
}
