package api

import (
	"context"

	pb "kmaster/proto/kmaster/v1"
)

func (s *operatorService) GetSecretKey(context.Context, *pb.GetSecretKeyRequest) (*pb.GetSecretKeyResponse, error) {
	return &pb.GetSecretKeyResponse{Recipient: s.keyring.Recipient()}, nil
}
