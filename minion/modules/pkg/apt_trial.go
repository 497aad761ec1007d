package pkg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/system/process"
)

// apt-get update only warns of a server that does not answer, or of a bad signature where it has older lists.
var aptMissed = regexp.MustCompile(`(?m)^W: (Failed to fetch .*)`)

func missedByApt(result process.Result) (missed unreached) {
	for _, found := range aptMissed.FindAllStringSubmatch(result.Stderr, -1) {
		missed = append(missed, strings.Join(strings.Fields(found[1]), " "))
	}
	return missed
}

// Trial is a run of apt-get update in a temporary folder, which leaves the node's lists alone and runs no hook.
type Trial struct {
	dir      string
	settings []string
}

// NewTrial starts with the node's own repositories and keys. The caller must close it.
func NewTrial() (*Trial, error) {
	dir, err := os.MkdirTemp("", "kminion-apt-")
	if err != nil {
		return nil, err
	}
	t := &Trial{dir: dir}
	for _, hook := range []string{"Pre-Invoke", "Post-Invoke", "Post-Invoke-Success", "Post-Invoke-Stats"} {
		t.settings = append(t.settings, "#clear APT::Update::"+hook)
	}
	t.Set("Dir::State::Lists", t.Path("lists"))
	t.Set("Dir::Cache::pkgcache", "")
	t.Set("Dir::Cache::srcpkgcache", "")
	t.Set("pkgCacheFile::Generate", "false")
	t.Set("Acquire::Languages", "none")
	// apt downloads and verifies as a user of its own.
	if err := errors.Join(os.Chmod(dir, 0o755), os.MkdirAll(t.Path("lists/partial"), 0o755), os.Chmod(t.Path("lists"), 0o755)); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Close removes the folder.
func (t *Trial) Close() { _ = os.RemoveAll(t.dir) }

// Path returns where a file of the trial is.
func (t *Trial) Path(name string) string { return filepath.Join(t.dir, name) }

// Set gives one of apt's settings a value.
func (t *Trial) Set(name, value string) {
	t.settings = append(t.settings, fmt.Sprintf(`%s "%s"`, name, value))
}

// Write adds a file, at most one folder deep.
func (t *Trial) Write(name, text string, mode fs.FileMode) error {
	at := t.Path(name)
	return errors.Join(os.MkdirAll(filepath.Dir(at), 0o755), os.Chmod(filepath.Dir(at), 0o755), os.WriteFile(at, []byte(text), mode), os.Chmod(at, mode))
}

// Update fails unless every repository's lists arrive.
func (t *Trial) Update(ctx context.Context, view host.View) error {
	if err := t.Write("apt.conf", strings.Join(t.settings, ";\n")+";\n", 0o600); err != nil {
		return err
	}
	argv := []string{"apt-get", "--config-file", t.Path("apt.conf"), "--quiet=2", "update"}
	result, err := view.Query(ctx, process.Command{Argv: argv, Env: aptEnv})
	if err != nil {
		return err
	}
	if err := outputError("apt-get", result); err != nil {
		return err
	}
	return missedByApt(result).err()
}

// currentKey is the key of the memo of apt.current.
type currentKey struct{}

// current fetches only each repository's Release file, which changes whenever a list does. If a repository has none,
// its list itself is compared.
func (apt) current(ctx context.Context, view host.View) error {
	verdict, _ := host.Cached(view, currentKey{}, func() (error, error) { return compareReleases(ctx, view), nil })
	return verdict
}

func compareReleases(ctx context.Context, view host.View) error {
	t, err := NewTrial()
	if err != nil {
		return err
	}
	defer t.Close()
	known, _ := view.ReadDir(aptLists) // without them, every Release file differs
	bare := withoutRelease(known)
	if len(bare) == 0 {
		t.settings = append(t.settings, "#clear Acquire::IndexTargets")
	} else if err := t.copyLists(view); err != nil {
		return err
	}
	t.Set("Acquire::Retries", "0")
	if err := t.Update(ctx, view); err != nil {
		return err
	}
	fetched, err := filepath.Glob(t.Path("lists/*"))
	for _, name := range fetched {
		if !strings.HasSuffix(name, "Release") && !slices.Contains(bare, filepath.Base(name)) {
			continue
		}
		now, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if before, _ := view.ReadFile(path.Join(aptLists, filepath.Base(name))); before != string(now) {
			return errors.New(staleLists)
		}
	}
	return err
}

// withoutRelease picks, from the names in apt's folder of lists, the package lists that no Release file covers.
func withoutRelease(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(list string) bool {
		return !strings.Contains(list, "_Packages") || slices.ContainsFunc(names, func(other string) bool {
			suite, isRelease := strings.CutSuffix(other, "Release")
			return isRelease && strings.HasPrefix(list, strings.TrimSuffix(suite, "In"))
		})
	})
}
