package status

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type diskUsageFunc struct {
	Selectors []value.Value `arg:"*"` // paths, and globs for types of file system
}

var mountEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func (f *diskUsageFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if env.Host.View().Staged() {
		return nil, host.ErrStaged
	}
	mounts, err := env.Host.View().ReadFile("/proc/self/mounts")
	if err != nil {
		return nil, err
	}
	if len(f.Selectors) == 0 {
		f.Selectors = []value.Value{"*"}
	}
	usage := value.NewDict()
	for _, selector := range f.Selectors {
		text := value.Str(selector)
		if strings.HasPrefix(text, "/") {
			space, err := spaceAt(ctx, text)
			if err != nil {
				return nil, err
			}
			usage.Set(text, space)
			continue
		}
		for _, words := range rows(mounts) {
			if len(words) < 2 || !fnmatch.Match(text, words[1]) {
				continue
			}
			point := mountEscapes.Replace(words[0])
			if space, err := spaceAt(ctx, point); err == nil {
				usage.Set(point, space)
			} else if !host.IsMissing(err) && !errors.Is(err, fs.ErrPermission) { // one that is covered, or a user's FUSE
				return nil, err
			}
		}
	}
	return usage, nil
}

// spaceAt ends with its context, which the system call does not on a network mount whose server is gone.
func spaceAt(ctx context.Context, name string) (*value.Dict, error) {
	var stat unix.Statfs_t
	ended := make(chan error, 1)
	go func() { ended <- unix.Statfs(name, &stat) }()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("%s: %w", name, context.Cause(ctx))
	case err := <-ended:
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return value.NewDict("available", int(stat.Bavail)*int(stat.Bsize), "total", int(stat.Blocks)*int(stat.Bsize)), nil
	}
}
