package wire

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// WarningsHeader carries what a user should know of a call that succeeds, whichever call that is.
const WarningsHeader = "kmaster-warnings-bin"

// Warn adds a warning to the answer of the call that is being served. It must come before the first message.
func Warn(ctx context.Context, text string) {
	_ = grpc.SetHeader(ctx, metadata.Pairs(WarningsHeader, text)) // fails only once the call has ended
}
