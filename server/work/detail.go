package work

import (
	"context"
	"runtime"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// unpacking bounds the results that are held unpacked, whatever the number of callers.
var unpacking = make(chan struct{}, runtime.GOMAXPROCS(0))

// RewriteDetail replaces a result's detail. Nothing is passed on that this master cannot read, and no detail at all
// if ctx ends first.
func RewriteDetail(ctx context.Context, result *pb.Result, change func(report.Node) report.Node) {
	if len(result.GetDetail()) == 0 {
		return
	}
	select {
	case unpacking <- struct{}{}:
		defer func() { <-unpacking }()
		result.Detail = wire.EncodeResult(change(wire.DecodeResult(result))).Detail
	case <-ctx.Done():
		result.Detail = nil
	}
}
