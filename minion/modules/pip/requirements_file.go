package pip

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/accounts"
	"kmaster/minion/kit/source"
	"kmaster/minion/state"
)

const (
	inTree          = "salt://"
	maxIncluded     = 100
	maxRequirements = 16 << 20
)

// requirementFiles is some requirements files, with those that they include.
type requirementFiles struct {
	dir     string   // where pip runs
	named   []string // each a URL or an absolute path
	entries []requirement
	text    string            // of them all
	copies  map[string]string // by name, the texts that pip cannot read where they are
	count   int
}

var (
	comment      = regexp.MustCompile(`(^|\s)#.*`)
	optionLine   = regexp.MustCompile(`^(-[a-z]|--[a-z-]+)[\s=]*(.*)$`)
	laterOptions = regexp.MustCompile(`\s--[a-z].*`)
	lineJoiner   = strings.NewReplacer("\ufeff", "", "\\\r\n", "", "\\\n", "")
	errTooMany   = fmt.Errorf("more than %d files are included; does one include itself?", maxIncluded)
)

func readRequirements(ctx context.Context, env *state.Env, names []string, dir, user string) (*requirementFiles, error) {
	f := &requirementFiles{dir: dir, copies: map[string]string{}}
	for _, name := range names {
		if !strings.Contains(name, "://") && !path.IsAbs(name) {
			name = path.Join(dir, name)
		}
		name = strings.TrimPrefix(name, "file://")
		if strings.HasPrefix(name, inTree) {
			inside, err := source.TreePath(name)
			if err != nil {
				return nil, err
			}
			name = inTree + inside
		}
		f.named = append(f.named, name)
		if err := f.read(ctx, env, name, false, user != "" && isOnlyForRoot(env.Host.View, name)); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// isOnlyForRoot does not hold for a path with a link, by which a user could get a copy of any file.
func isOnlyForRoot(view host.View, name string) bool {
	info, err := view.Lstat(name)
	resolved, _ := view.Resolve(name) // on a fault it differs
	return path.IsAbs(name) && err == nil && resolved == name && info.Owner.UID == 0 && !view.WorldReadable(name)
}

func (f *requirementFiles) read(ctx context.Context, env *state.Env, name string, constraints, copied bool) error {
	if f.count++; f.count > maxIncluded {
		return errTooMany
	}
	if strings.Contains(name, "://") && !strings.HasPrefix(name, inTree) {
		f.entries = append(f.entries, requirement{text: name, opaque: true})
		return nil
	}
	found, err := source.Spec{Source: name}.Find(ctx, env)
	if err != nil {
		return errors.Unwrap(err) // which names the argument source
	} else if found.Content.Size > maxRequirements {
		return fmt.Errorf("%s is larger than %d MiB", name, maxRequirements>>20)
	}
	text, err := found.Content.Read()
	if err != nil {
		return err
	}
	if f.text += text; copied || found.Path == "" {
		f.copies[name] = text
	}
	for line := range strings.Lines(lineJoiner.Replace(text)) {
		line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
		option := optionLine.FindStringSubmatch(line)
		switch {
		case line == "":
		case option == nil:
			f.add(name, laterOptions.ReplaceAllString(line, ""), constraints, false)
		case option[1] == "-e" || option[1] == "--editable":
			f.add(name, option[2], constraints, true)
		case option[1] == "-r" || option[1] == "--requirement":
			err = f.read(ctx, env, beside(name, option[2]), constraints, copied && isOnlyForRoot(env.Host.View, beside(name, option[2])))
		case option[1] == "-c" || option[1] == "--constraint":
			err = f.read(ctx, env, beside(name, option[2]), true, copied && isOnlyForRoot(env.Host.View, beside(name, option[2])))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// add leaves a line that it cannot read to pip, which knows more forms and fills in variables.
func (f *requirementFiles) add(file, line string, constraint, editable bool) {
	r, err := parseRequirement(line, f.dir)
	if err != nil || strings.Contains(r.String(), "${") {
		r = requirement{text: file, opaque: true}
	}
	r.constraint, r.editable = constraint, editable
	f.entries = append(f.entries, r)
}

// beside returns the file that another includes.
func beside(file, name string) string {
	if name = strings.Trim(name, `"'`); path.IsAbs(name) || strings.Contains(name, "://") {
		return name
	}
	if inside, found := strings.CutPrefix(file, inTree); found {
		return inTree + path.Join(path.Dir(inside), name)
	}
	return path.Join(path.Dir(file), name)
}

// with runs a function with pip's arguments for the files. The copies last as long, and only that user can read them.
func (f *requirementFiles) with(ctx context.Context, view host.View, user string, run func(args []string) error) error {
	var folder string
	if len(f.copies) > 0 {
		var err error
		if folder, err = os.MkdirTemp("", ".kminion-pip-"); err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		if err := f.writeCopies(ctx, view, folder, user); err != nil {
			return err
		}
	}
	var args []string
	for _, name := range f.named {
		if _, copied := f.copies[name]; copied {
			name = copyPath(folder, name)
		}
		args = append(args, "--requirement", name)
	}
	return run(args)
}

func copyPath(folder, name string) string {
	return path.Join(folder, path.Clean("/"+strings.TrimPrefix(name, inTree)))
}

func (f *requirementFiles) writeCopies(ctx context.Context, view host.View, folder, user string) error {
	for name, text := range f.copies {
		at := copyPath(folder, name)
		if err := errors.Join(os.MkdirAll(path.Dir(at), 0o755), os.WriteFile(at, []byte(text), 0o600), os.Chmod(at, 0o644)); err != nil {
			return err
		}
		for dir := path.Dir(at); dir != folder; dir = path.Dir(dir) {
			if err := os.Chmod(dir, 0o755); err != nil { // whatever the umask
				return err
			}
		}
	}
	if user == "" {
		return nil
	}
	account, err := accounts.LookupUser(ctx, view, user)
	if err != nil {
		return err
	}
	return os.Chown(folder, account.UID, account.GID)
}
