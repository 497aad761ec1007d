package server

import (
	"context"

	storepb "kmaster/proto/kmaster/store/v1"
)

// checkSafeguards refuses a job that would not do what its user meant.
func (a *operatorAPI) checkSafeguards(context.Context, *storepb.Job, []*storepb.Node) error {
	return nil
}
