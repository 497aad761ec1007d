package server

import (
	"context"

	pb "kmaster/proto/kmaster/v1"
)

func (a *operatorAPI) GetSecretKey(context.Context, *pb.GetSecretKeyRequest) (*pb.GetSecretKeyResponse, error) {
	recipient, err := a.keyring.Recipient()
	return &pb.GetSecretKeyResponse{Recipient: recipient}, err
}
