package file

import (
	"context"
	"io/fs"
	"path"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

type statsFunc struct {
	textPath
	HashType string `arg:"hash_type"`
	Follow   bool   `arg:"follow_symlinks"`
}

// fileType has the names that file.stats and file.find give a kind of file.
type fileType struct{ word, letter string }

var fileTypes = map[fs.FileMode]fileType{
	0: {"file", "f"}, fs.ModeDir: {"dir", "d"}, fs.ModeSymlink: {"link", "l"}, fs.ModeNamedPipe: {"pipe", "p"},
	fs.ModeSocket: {"socket", "s"}, fs.ModeDevice: {"block", "b"}, fs.ModeDevice | fs.ModeCharDevice: {"char", "c"},
}

func (f *statsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := absolutePath(ctx, env, f.Path)
	if err != nil {
		return nil, err
	}
	view, target := env.Host.View(), path.Clean(name)
	info, err := view.Lstat(name)
	if err == nil && f.Follow {
		info = followed(view, name, info)
		target, err = view.Resolve(name)
	}
	if err != nil {
		return nil, err
	}
	stats := value.NewDict(
		"inode", int(info.Inode), "uid", info.Owner.UID, "gid", info.Owner.GID,
		"group", groupAttribute(ctx, view, info), "user", userAttribute(ctx, view, info),
		"atime", seconds(info.Accessed), "mtime", seconds(info.Modified), "ctime", seconds(info.Changed),
		"size", int(info.Size), "mode", state.Octal(info.Mode), "type", fileTypes[info.Mode.Type()].word, "target", target)
	if f.HashType != "" {
		var sum value.Value
		sum, err = (&getHashFunc{f.textPath, f.HashType}).Read(ctx, env)
		stats.Set("sum", sum)
	}
	return stats, err
}

// seconds rounds as Python does. A file that is yet to be written has no times.
func seconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.Unix()) + float64(1e-9*float64(t.Nanosecond()))
}
