package disk

import (
	"context"
	"fmt"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type percentFunc struct {
	Point string `arg:"args"`
}

func (f *percentFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := df(ctx, env.Host.View(), "k")
	percentages := value.NewDict()
	for _, fs := range all {
		percentages.Set(fs.point, fs.figures[3])
	}
	switch {
	case err != nil || f.Point == "":
		return percentages, err
	case !percentages.Has(f.Point):
		return nil, fmt.Errorf("df lists no file system at %q", f.Point)
	}
	return percentages.Get(f.Point), nil
}
