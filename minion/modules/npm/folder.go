package npm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

// folder is a node_modules folder, and the npm that installs into it. It is read directly, which is much quicker than
// npm list, and lets the drift monitor watch it.
type folder struct {
	path  string
	npm   tool.Program
	scope []string // the option that chooses it
}

type globalKey string

// find returns the folder of the project at dir or, with no dir, the global one.
func find(ctx context.Context, view host.View, dir, user string, variables []string) (folder, error) {
	quiet := []string{"npm_config_update_notifier=false", "npm_config_fund=false", "npm_config_audit=false"}
	f := folder{npm: tool.Program{Argv: []string{"npm"}, User: user, Env: append(quiet, variables...)}}
	if dir == "" {
		output, err := host.Cached(view, globalKey(f.npm.Key()), func() (string, error) { return f.npm.Output(ctx, view, "root", "--global", "--logs-max=0") })
		f.path, f.scope = strings.TrimSpace(output), []string{"--global"}
		return f, err
	}
	dir, err := files.Absolute("dir", dir)
	if err != nil {
		return f, err
	}
	if info, err := view.Stat(dir); err != nil || !info.IsDir() {
		return f, state.Missing("the folder %s does not exist", dir)
	}
	f.npm.Dir, f.path = dir, path.Join(dir, "node_modules")
	// npm takes the nearest folder that looks like a project.
	for at := dir; at != "/"; at = path.Dir(at) {
		if exists(view, at+"/package.json") || exists(view, at+"/node_modules") {
			f.path = at + "/node_modules"
			break
		}
	}
	return f, nil
}

func exists(view host.View, name string) bool {
	_, err := view.Stat(name)
	return err == nil
}

// requireNPM is for a plan that is about to run npm.
func (f folder) requireNPM(ctx context.Context, view host.View) error {
	if f.scope != nil || f.npm.User == "" && tool.Require("npm") == nil {
		return nil
	}
	asked := f.npm
	asked.Dir = ""
	_, err := asked.Output(ctx, view, "--version")
	return err
}

// version returns "" for a package that is not installed, or is damaged.
func (f folder) version(view host.View, name string) string {
	var m struct {
		Version string `json:"version"`
	}
	text, err := view.ReadFile(path.Join(f.path, name, "package.json"))
	if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &m) != nil {
		return ""
	}
	return cmp.Or(m.Version, "0.0.0")
}

// versions returns those of all packages at the top.
func (f folder) versions(view host.View) (map[string]string, error) {
	names, err := view.ReadDir(f.path)
	all := map[string]string{}
	for i := 0; i < len(names); i++ {
		name := names[i]
		if name[0] == '@' && !strings.Contains(name, "/") {
			scoped, _ := view.ReadDir(path.Join(f.path, name)) // anything else there is no scope
			for _, one := range scoped {
				names = append(names, name+"/"+one)
			}
		} else if version := f.version(view, name); version != "" && path.Base(name)[0] != '.' {
			all[name] = version
		}
	}
	if host.IsMissing(err) {
		err = nil
	}
	return all, err
}

// snapshot maps each name@version to a checksum of the package's own files, or to nothing unless withFiles.
func (f folder) snapshot(view host.View, withFiles bool) (map[string]string, error) {
	versions, err := f.versions(view)
	all := map[string]string{}
	for name, version := range versions {
		sum := sha256.New()
		if withFiles && err == nil {
			err = files.Walk(view, path.Join(f.path, name), func(at string, info host.Info, _ int) error {
				if path.Base(at) == "node_modules" {
					return fs.SkipDir
				} else if !info.IsFile() {
					return nil
				}
				content, err := view.Open(at)
				if err == nil {
					fmt.Fprintln(sum, at, info.Size)
					_, err = content.WriteTo(sum)
				}
				return err
			})
		}
		all[name+"@"+version] = string(sum.Sum(nil))
	}
	return all, err
}

// changedKey is the key of the fact that a dry run has left out a change to a package. It is the package's folder.
type changedKey string

// unforeseen says why a dry run cannot go by what is installed.
func (f folder) unforeseen(view host.View, name string) string {
	if _, changed := host.Fact[bool](view, changedKey(path.Join(f.path, name))); changed && name != "" {
		return "an earlier state may change " + name
	}
	return ""
}

// action runs npm, and has the outcome made from the packages that it was seen to bring and to take away.
func (f folder) action(args []string, about []spec, outcome func(added, gone []string, failed bool) host.Outcome) host.Action {
	withFiles := slices.ContainsFunc(about, func(s spec) bool { return s.fetched })
	return host.Action{
		UnknownEffects: host.PackageContents,
		Predict: func(facts host.Facts) {
			for _, s := range about {
				facts.Assume(changedKey(path.Join(f.path, s.name)), true)
			}
		},
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			before, err := f.snapshot(live.View, withFiles)
			if err != nil {
				return outcome(nil, nil, true), err
			}
			failure := f.npm.Change(ctx, live, slices.Concat(args[:1], f.scope, args[1:])...)
			after, err := f.snapshot(live.View, withFiles)
			return outcome(differing(after, before), differing(before, after), failure != nil), cmp.Or(failure, err)
		},
	}
}

func differing(these, others map[string]string) (found []string) {
	for key, sum := range these {
		if other, has := others[key]; !has || other != sum {
			found = append(found, key)
		}
	}
	slices.Sort(found)
	return found
}
