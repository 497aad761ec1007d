package disk

import (
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// usageFunc is disk.usage and disk.inodeusage.
type usageFunc struct {
	Flags string `arg:"args"`

	unit    string // df's flag
	columns [4]string
}

func (f *usageFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	// Salt lets more through, and then misreads the columns.
	if strings.Trim(f.Flags, "aklPv") != "" {
		return nil, arguments.Invalid("args", "%q has a flag of df other than a, k, l, P and v", f.Flags)
	}
	all, err := df(ctx, env.Host.View(), f.unit+f.Flags)
	usage := value.NewDict()
	for _, fs := range all {
		row := value.NewDict("filesystem", fs.device)
		for i, column := range f.columns {
			row.Set(column, fs.figures[i])
		}
		usage.Set(fs.point, row)
	}
	return usage, err
}
