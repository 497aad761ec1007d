package git

import (
	"cmp"
	"context"
	"errors"
	"path"
	"regexp"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type present struct {
	Name     string  `arg:"name" doc:"The repository's absolute path."`
	Force    bool    `arg:"force" doc:"Empty a folder that is not such a repository."`
	Bare     bool    `arg:"bare" doc:"False makes a repository with a working tree."`
	Template string  `arg:"template" doc:"The absolute path of a folder that git copies into a new repository."`
	GitDir   string  `arg:"separate_git_dir" doc:"The absolute path at which to keep what would be in .git."`
	Shared   sharing `arg:"shared" doc:"Who may push to a new repository: umask, group, all, or a mode in octal."`
	User     string  `arg:"user" doc:"The user to run git as."`
}

// sharing is the value of git init's --shared.
type sharing string

var sharingForm = regexp.MustCompile(`^(true|false|umask|group|all|world|everybody|0[0-7]{3})$`)

func (s *sharing) UnmarshalValue(v value.Value) error {
	text := strings.ToLower(value.Str(v))
	if _, isNumber := v.(int); isNumber {
		text = "0" + text // YAML has dropped the zero of 0660
	}
	if !sharingForm.MatchString(text) {
		return errors.New("want True, False, umask, group, all, or a mode such as 0660")
	}
	*s = sharing(text)
	return nil
}

func (p *present) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	dir, err := files.Absolute("name", p.Name)
	if dir == "/" {
		err = arguments.Invalid("name", "refusing to make a repository of /")
	}
	args, argsErr := p.options()
	if err = cmp.Or(err, argsErr); err == nil {
		err = env.Host.RefuseUnsafeLinks(dir)
	}
	if err != nil {
		return state.Plan{}, err
	}
	sign, kind := ".git", "a repository with a working tree"
	if p.Bare {
		sign, kind = "HEAD", "a bare repository"
	}
	predicted, touched := host.Fact[string](env.Host.View, checkoutKey(dir))
	if _, err := env.Host.Stat(path.Join(dir, sign)); err == nil || predicted == kind {
		return state.Plan{Comment: dir + " is " + kind}, nil
	}
	git, _, err := newClient(ctx, env, p.User)
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: "Create " + kind + " in " + dir, Changes: report.Changes{"new": dir}, Unsure: env.MayCreate(dir)}
	if touched {
		plan.Unsure = "an earlier state changes " + dir
	}
	forced, err := empty(env, dir, p.Force, kind+"; force: True would delete what is in it")
	if forced {
		plan.Changes["forced init"] = true
	}
	act(env, dir, action([]process.Command{git.command(append(args, "--", dir)...)}), kind)
	return plan, err
}

func (p *present) options() ([]string, error) {
	args := []string{"init", "--quiet"}
	if p.Bare && p.GitDir != "" {
		return nil, arguments.Invalid("separate_git_dir", "it needs bare: False")
	} else if p.Bare {
		args = append(args, "--bare")
	}
	for _, folder := range []struct{ argument, option, name string }{
		{"template", "--template=", p.Template}, {"separate_git_dir", "--separate-git-dir=", p.GitDir},
	} {
		if folder.name == "" {
			continue
		}
		if _, err := files.Absolute(folder.argument, folder.name); err != nil {
			return nil, err
		}
		args = append(args, folder.option+folder.name)
	}
	if p.Shared != "" {
		args = append(args, "--shared="+string(p.Shared))
	}
	return args, nil
}
