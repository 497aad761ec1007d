package apache

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

func passwordDefinitions() []state.Definition {
	// The file is shared by its users' states, and each hash has a random salt.
	traits := state.Traits{PrivateText: true, FreshBytes: true, NeverPruned: true}
	return []state.Definition{
		{Name: "webutil.user_exists", Summary: "Keeps a user in an htpasswd file.", Traits: traits, New: func() state.Function { return &userExists{} }},
		{
			Name: "webutil.user_absent", Summary: "Takes a user out of an htpasswd file.", Traits: traits, Reach: state.Files,
			New: func() state.Function { return &userAbsent{} },
		},
	}
}

// webUser is the arguments that both states have.
type webUser struct {
	Name  string `arg:"name" doc:"The user."`
	File  string `arg:"htpasswd_file,required" doc:"The file's absolute path."`
	Owner string `arg:"runas" doc:"The owner of a new file."`
}

func (u webUser) spec() (files.Spec, error) {
	file, err := files.Absolute("htpasswd_file", u.File)
	if strings.Contains(u.Name, ":") {
		err = arguments.Invalid("name", "a user's name cannot hold a colon")
	}
	return files.Spec{Path: file, HideDiff: true}, cmp.Or(err, edit.Operand("name", u.Name))
}

func (u webUser) linesIn(text *edit.Text) []*edit.Line {
	return slices.DeleteFunc(slices.Clone(text.Lines), func(line *edit.Line) bool { return !strings.HasPrefix(line.Text, u.Name+":") })
}

type userAbsent struct{ webUser }

func (u *userAbsent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	spec, err := u.spec()
	if err != nil {
		return state.Plan{}, err
	}
	changes, err := edit.Lines(env, spec, func(text *edit.Text) error { edit.Drop(u.linesIn(text)); return nil })
	if len(changes) == 0 {
		return state.Plan{Comment: u.Name + " is not in " + spec.Path}, err
	}
	return state.Plan{Comment: "Remove " + u.Name + " from " + spec.Path, Changes: report.Changes{u.Name: true}}, err
}

type userExists struct {
	webUser
	Password string `arg:"password,required" doc:"The password."`
	Options  string `arg:"options" doc:"The letter of htpasswd's option for the hash, such as B for bcrypt."`
	Update   bool   `arg:"update" doc:"Also change the password of a user who has another."`
	Force    bool   `arg:"force" doc:"Hash the password anew on every run."`
}

// Kind implements state.Classified.
func (u *userExists) Kind() state.Kind {
	if u.Force {
		return state.Acts
	}
	return state.Describes
}

var hashOption = regexp.MustCompile(`^[mBdsp25]?$`)

func (u *userExists) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	spec, err := u.spec()
	if err = cmp.Or(err, edit.OneLine("password", u.Password)); err != nil {
		return state.Plan{}, err
	} else if !hashOption.MatchString(u.Options) {
		return state.Plan{}, arguments.Invalid("options", "want one of the letters m, B, d, s, p, 2 and 5")
	}
	if _, absence := env.Host.Stat(spec.Path); host.IsMissing(absence) {
		spec.Mode = files.Mode(0o644) // as htpasswd makes it, since the web server's user reads it
		if spec.Owner, err = (files.Ownership{User: u.Owner}).ResolveWithGroup(ctx, env); err != nil {
			return state.Plan{}, err
		}
	}
	changes, err := edit.Lines(env, spec, func(text *edit.Text) error {
		own := u.linesIn(text)
		if len(own) > 0 && !u.Force {
			if same, err := u.isAccepted(ctx, env, own[0].Text); err != nil || same {
				return err
			}
		}
		result, err := u.htpasswd(ctx, env, "-ni"+u.Options)
		line := strings.TrimSpace(result.Stdout)
		switch err = cmp.Or(err, result.Err("htpasswd")); {
		case err != nil:
			return err
		case !strings.HasPrefix(line, u.Name+":"):
			return fmt.Errorf("htpasswd printed no line for %s", u.Name)
		case len(own) == 0:
			text.Append(line)
		default:
			own[0].Text = line
			edit.Drop(own[1:])
		}
		return nil
	})
	if len(changes) == 0 {
		return state.Plan{Comment: u.Name + " is in " + spec.Path}, err
	}
	return state.Plan{Comment: "Set the password of " + u.Name + " in " + spec.Path, Changes: report.Changes{u.Name: true}}, err
}

// htpasswd gets the password on its standard input, since other users can see a command line.
func (u *userExists) htpasswd(ctx context.Context, env *state.Env, args ...string) (process.Result, error) {
	return tool.Query(ctx, env, process.Command{Argv: slices.Concat([]string{"htpasswd"}, args, []string{u.Name}), Stdin: u.Password + "\n"})
}

// isAccepted checks a copy of the user's line, since a dry run has not written the file.
func (u *userExists) isAccepted(ctx context.Context, env *state.Env, line string) (bool, error) {
	if !u.Update || u.Options == "p" && line == u.Name+":"+u.Password {
		return true, nil
	}
	file, err := files.Temporary("", "", host.Text(line+"\n"))
	if err != nil {
		return false, err
	}
	defer os.Remove(file)
	const mismatch = 3
	result, err := u.htpasswd(ctx, env, "-vi", file)
	if err != nil || result.Code == mismatch {
		return false, err
	}
	return true, result.Err("htpasswd")
}
