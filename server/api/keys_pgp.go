package api

import (
	"context"
	"strings"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
)

const pgpKind = "pgp"

// pgpKeys lists the imported keys. They are of no rotation.Kind, since only their owner can make another.
func (s *keyService) pgpKeys() (keys []*pb.Key) {
	for _, stored := range s.store.PGPKeys() {
		fingerprint := string(stored.Public)
		keys = append(keys, &pb.Key{Kind: pgpKind, Name: fingerprint, Fingerprint: strings.ToLower(fingerprint), Created: stored.Created, HeldBy: "the masters"})
	}
	return keys
}

func (s *keyService) ImportPGPKey(ctx context.Context, request *pb.ImportPGPKeyRequest) (*pb.ImportPGPKeyResponse, error) {
	key, err := s.keyring.SealPGPKey(request.Key)
	if err != nil {
		return nil, err
	}
	change := &storepb.ChangePGPKey{Request: request.Request, Fingerprint: string(key.Public), Key: key}
	return &pb.ImportPGPKeyResponse{Fingerprint: change.Fingerprint}, s.changePGPKey(ctx, change)
}

func (s *keyService) RemovePGPKey(ctx context.Context, request *pb.RemovePGPKeyRequest) (*pb.RemovePGPKeyResponse, error) {
	const longest = 80
	fingerprint := strings.ToUpper(strings.TrimPrefix(request.Fingerprint, pgpKind+"/"))
	return &pb.RemovePGPKeyResponse{}, s.changePGPKey(ctx, &storepb.ChangePGPKey{Request: request.Request, Fingerprint: wire.Text(fingerprint[:min(len(fingerprint), longest)])})
}

func (s *keyService) changePGPKey(ctx context.Context, change *storepb.ChangePGPKey) error {
	if err := wire.CheckID("request", change.Request); err != nil {
		return err
	}
	return auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_ChangePgpKey{ChangePgpKey: change}})
}
