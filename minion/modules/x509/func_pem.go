package x509

import (
	"context"
	"encoding/pem"
	"fmt"
	"path"
	"regexp"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type pemEntryFunc struct {
	Text string `arg:"text,required"`
	Type string `arg:"pem_type"`
}

func (f *pemEntryFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	kind, err := regexp.Compile("^(?:" + f.Type + ")$")
	if err != nil {
		return nil, &arguments.Error{Name: "pem_type", Err: err}
	}
	blocks, err := load(env.Host.View(), "text", f.Text, requireBlocks)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		if f.Type == "" || kind.MatchString(block.Type) {
			return string(pem.EncodeToMemory(block)), nil
		}
	}
	return nil, fmt.Errorf("the text has no block of the type %s", f.Type)
}

func firstEntry(text string) (value.Value, error) {
	blocks, err := requireBlocks(text)
	return formatBlocks(blocks[:min(len(blocks), 1)]), err
}

// globFunc passes over the files that read refuses.
type globFunc struct {
	Pattern string `arg:"glob_path,required"`
	read    func(text string) (value.Value, error)
}

func (f *globFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	if !path.IsAbs(f.Pattern) {
		return nil, arguments.Invalid("glob_path", "%q is not an absolute path", f.Pattern)
	}
	view, found := env.Host.View(), value.NewDict()
	for _, name := range glob(view, path.Clean(f.Pattern)) {
		if info, err := view.Stat(name); err != nil || !info.IsFile() {
			continue
		}
		text, err := readSmall(view, name)
		if err != nil {
			return nil, err
		}
		if entry, err := f.read(text); err == nil {
			found.Set(name, entry)
		}
	}
	return found, nil
}

func glob(view host.View, pattern string) (names []string) {
	if !fnmatch.IsPattern(pattern) {
		return []string{pattern}
	}
	last := path.Base(pattern)
	for _, folder := range glob(view, path.Dir(pattern)) {
		entries, _ := view.ReadDir(folder) // what is no folder has no matches
		for _, entry := range entries {
			if (entry[0] != '.' || last[0] == '.') && fnmatch.Match(last, entry) {
				names = append(names, path.Join(folder, entry))
			}
		}
	}
	return names
}
