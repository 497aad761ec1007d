package postgres

import (
	"cmp"
	"context"
	"os"
	"path"

	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type initdb struct {
	Name      string `arg:"name" doc:"The data folder. One that has a cluster is left as it is."`
	User      string `arg:"user" doc:"The first role. By default it is named as runas."`
	Password  string `arg:"password" doc:"Its password."`
	Auth      string `arg:"auth" doc:"The method for local connections in pg_hba.conf."`
	Encoding  string `arg:"encoding" doc:"The default encoding."`
	Locale    string `arg:"locale" doc:"The default locale."`
	WALFolder string `arg:"waldir" doc:"Another folder for the write-ahead log."`
	Checksums bool   `arg:"checksums" doc:"Give the pages checksums."`
	RunAs     string `arg:"runas" doc:"The account that runs initdb, and owns the files."`
}

// dataFolderKey names the fact that a dry run would have made a data folder.
type dataFolderKey string

// isDataFolder does not look for postgresql.conf, which Debian keeps elsewhere.
func isDataFolder(view host.View, folder string) (bool, error) {
	for _, name := range []string{"PG_VERSION", "global/pg_control"} {
		if _, err := view.Stat(path.Join(folder, name)); host.IsMissing(err) {
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

func (i *initdb) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	folder, err := files.Absolute("name", i.Name)
	if err = cmp.Or(err, edit.OneLine("password", i.Password)); err != nil {
		return state.Plan{}, err
	}
	if exists, err := database.Known(env.Host.View, dataFolderKey(folder), func() (bool, error) { return isDataFolder(env.Host.View, folder) }); err != nil {
		return state.Plan{}, err
	} else if exists {
		return state.Plan{Comment: "The data folder " + folder + " exists"}, nil
	}
	program := findProgram(env.Renderer.Node().Grains, env.Renderer.Node().Pillar, "initdb")
	if program == "" {
		return state.Plan{}, state.Missing("the program initdb is not on the PATH, nor in the folder of the setting postgres.bins_dir")
	}
	argv := withOptions([]string{program}, "pgdata", folder, "username", cmp.Or(i.User, i.RunAs), "auth", i.Auth, "encoding", i.Encoding,
		"locale", i.Locale, "waldir", i.WALFolder)
	if i.Checksums {
		argv = append(argv, "--data-checksums")
	}
	if i.Password != "" {
		// initdb opens the password's file by its name, and the account may open only a pipe of its own.
		argv = append(append([]string{"sh", "-c", `cat | "$@"`, "initdb"}, argv...), "--pwfile=/dev/stdin")
	}
	action := tool.Action(process.Command{Argv: argv, Stdin: i.Password, User: i.RunAs, Dir: "/", CleanEnv: true, Env: []string{"PATH=" + os.Getenv("PATH")}})
	action.UnknownEffects = host.CommandEffects
	action.Predict = func(facts host.Facts) { facts.Assume(dataFolderKey(folder), true) }
	env.Host.Act(action)
	return creates(env, "data folder", folder)
}
