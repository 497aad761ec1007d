package cmd

import (
	"context"
	"path"
	"path/filepath"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type whichFunc struct {
	Name value.Value `arg:"cmd,required"`
}

// Read looks in the usual folders too, as Salt does, since a service's PATH may be short.
func (f *whichFunc) Read(_ context.Context, env *hostfunc.Env) (value.Value, error) {
	name, err := arguments.Scalar(f.Name)
	if err != nil {
		return nil, err
	}
	searchPath, _ := env.Host.View().LookupEnv("PATH")
	folders := append(filepath.SplitList(searchPath), "/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin", "/usr/local/bin")
	if path.IsAbs(name) {
		folders = []string{"/"}
	}
	for _, folder := range folders {
		candidate := path.Join(folder, name)
		if info, err := env.Host.View().Stat(candidate); err == nil && info.IsFile() && info.Mode&0o111 != 0 {
			return candidate, nil
		}
	}
	return nil, nil
}
