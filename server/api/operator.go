package api

import (
	"time"

	"kmaster/internal/api/blob"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/keys"
	"kmaster/server/targeting"
	"kmaster/server/work"
)

// maxListed is how many of the newest entries a list of history shows.
const maxListed = 1000

// operatorService has its methods in the operator_ files, by topic.
type operatorService struct {
	pb.UnimplementedOperatorServiceServer
	store      *cluster.Store
	jobs       *work.Jobs
	selector   *targeting.Selector
	dispatcher *dispatch.Dispatcher
	assigner   *assign.Assigner
	keyring    keys.Keyring
	blobs      *blob.Store
	copies     blobsync.Stores
	grace      time.Duration
}
