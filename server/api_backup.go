package server

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/backup"
)

const backupPiece = 128 << 10

type backupAPI struct {
	pb.UnimplementedBackupServiceServer
	*Server
	dataDir string
}

func (a *backupAPI) Backup(request *pb.BackupRequest, stream pb.BackupService_BackupServer) error {
	ctx := stream.Context()
	sealKey, err := os.ReadFile(filepath.Join(a.dataDir, sealFile))
	if err != nil {
		return err
	}
	if err := a.auditDeed(ctx, &storepb.AuditEvent{Action: "backup"}); err != nil {
		return err
	}
	out := bufio.NewWriterSize(backupStream{stream}, backupPiece)
	summary, err := backup.Source{
		State: a.store.State, SealKey: sealKey, AllowMissing: request.AllowMissing,
		Blobs: backup.Files{Store: a.blobs, Fetch: a.blobCopies.Fetch}, Packs: backup.Files{Store: a.packs, Fetch: a.packCopies.Fetch},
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
