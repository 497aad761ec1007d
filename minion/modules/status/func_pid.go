package status

import (
	"context"
	"os"
	"strconv"
	"strings"

	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/system/process"
)

type pidFunc struct {
	Expression value.Value `arg:"sig,required"`
}

// Read gives one ID on each line. It leaves out this process, whose command line may hold the expression, and ps.
func (f *pidFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	pattern, err := re.CompileContext(ctx, value.Str(f.Expression), 0)
	if err != nil {
		return nil, err
	}
	const listing = "ps -efHww"
	result, err := env.Host.View().Query(ctx, process.Command{Argv: strings.Fields(listing)})
	if err != nil {
		return nil, err
	}
	text, err := result.Whole("ps")
	if err != nil {
		return nil, err
	}
	var ids []string
	own := strconv.Itoa(os.Getpid())
	for line := range strings.SplitSeq(text, "\n") {
		words := strings.Fields(line) // the user, the ID, the parent's ID and more
		if len(words) < 3 || words[1] == "PID" || words[1] == own || (words[2] == own && strings.HasSuffix(line, listing)) {
			continue
		}
		match, err := pattern.Search(line)
		if err != nil {
			return nil, err
		}
		if match != nil {
			ids = append(ids, words[1])
		}
	}
	return strings.Join(ids, "\n"), nil
}
