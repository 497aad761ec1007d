package api

import (
	"bufio"
	"slices"

	"kmaster/internal/api/blob"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/backup"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/keys"
)

const backupPiece = 128 << 10

type backupService struct {
	pb.UnimplementedBackupServiceServer
	store  *cluster.Store
	blobs  *blob.Store
	packs  *blob.Store
	copies blobsync.Stores
	seal   *keys.SealKey
}

func (s *backupService) Backup(request *pb.BackupRequest, stream pb.BackupService_BackupServer) error {
	ctx := stream.Context()
	if err := auth.Audit(ctx, s.store, &storepb.AuditEvent{Action: "backup"}); err != nil {
		return err
	}
	out := bufio.NewWriterSize(backupStream{stream}, backupPiece)
	summary, err := backup.Source{
		State: s.store.State, SealKey: s.seal.File, AllowMissing: request.AllowMissing,
		Blobs: backup.Files{Store: s.blobs, Fetch: s.copies.Revisions.Fetch}, Packs: backup.Files{Store: s.packs, Fetch: s.copies.Results.Fetch},
	}.Write(ctx, out)
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		return err
	}
	return stream.Send(&pb.BackupResponse{Piece: &pb.BackupResponse_Summary{Summary: summary}})
}

type backupStream struct{ pb.BackupService_BackupServer }

func (s backupStream) Write(data []byte) (int, error) {
	for piece := range slices.Chunk(data, backupPiece) {
		// gRPC may hold on to a message.
		if err := s.Send(&pb.BackupResponse{Piece: &pb.BackupResponse_Data{Data: slices.Clone(piece)}}); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
