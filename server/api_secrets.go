package server

import (
	"context"

	pb "kmaster/proto/kmaster/v1"
)

func (a *operatorAPI) GetSecretKey(context.Context, *pb.GetSecretKeyRequest) (*pb.GetSecretKeyResponse, error) {
	return &pb.GetSecretKeyResponse{Recipient: a.keyring.Recipient()}, nil
}
