package calls

import "context"

type exitCodeKey struct{}

// WithExitCode has each cmd function that is called with the returned context store its command's exit code.
// A guard needs it, since cmd.run answers with the output alone.
func WithExitCode(ctx context.Context, code *int) context.Context {
	return context.WithValue(ctx, exitCodeKey{}, code)
}

func noteExitCode(ctx context.Context, code int) {
	if kept, ok := ctx.Value(exitCodeKey{}).(*int); ok {
		*kept = code
	}
}
