package funcs

import (
	"context"
	"fmt"
	"path"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// fileFunctions work on the text of a path. Those that look at files are in minion/modules/file.
func fileFunctions() []Definition {
	define := func(name, summary string, create func() any) Definition {
		return Definition{Name: name, Summary: summary, Effect: Pure, Transforms: true, New: create}
	}
	return []Definition{
		define("file.dirname", "Returns a path without its last element.", Defaults(pathPart{of: dirname})),
		define("file.basename", "Returns the last element of a path.", Defaults(pathPart{of: basename})),
		define("file.normpath", "Returns a path without needless dots and slashes.", Defaults(pathPart{of: path.Clean})),
		define("file.join", "Joins the parts of a path.", Defaults(joinPaths{})),
	}
}

type pathPart struct {
	Path string `arg:"path,required"`

	of func(string) string
}

func (p *pathPart) Evaluate(context.Context, *Env) (value.Value, error) { return p.of(p.Path), nil }

// dirname is Python's, which unlike path.Dir neither cleans the path nor gives a dot.
func dirname(name string) string {
	dir, _ := path.Split(name)
	if trimmed := strings.TrimRight(dir, "/"); trimmed != "" {
		return trimmed
	}
	return dir
}

func basename(name string) string { return name[strings.LastIndex(name, "/")+1:] }

type joinPaths struct {
	Parts []value.Value `arg:"*"`
}

func (j *joinPaths) Evaluate(ctx context.Context, _ *Env) (value.Value, error) {
	joined := ""
	for _, item := range j.Parts {
		budget.From(ctx).Check()
		switch part, ok := value.AsString(item); {
		case !ok:
			return nil, fmt.Errorf("a part of a path must be a string, not %s", value.TypeName(item))
		case strings.HasPrefix(part, "/"):
			joined = part
		case joined == "" || strings.HasSuffix(joined, "/"):
			joined += part
		default:
			joined += "/" + part
		}
		value.CheckText(len(joined))
	}
	return joined, nil
}
