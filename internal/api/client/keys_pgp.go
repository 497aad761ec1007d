package client

import (
	"context"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// ImportPGPKey gives the masters a private OpenPGP key, and returns its fingerprint.
func (c *Client) ImportPGPKey(ctx context.Context, key []byte) (string, error) {
	response, err := call(ctx, c, pb.NewKeyServiceClient(c.conn).ImportPGPKey, &pb.ImportPGPKeyRequest{Request: pki.NewID(), Key: key})
	return response.GetFingerprint(), err
}

// RemovePGPKey has the masters delete an imported key.
func (c *Client) RemovePGPKey(ctx context.Context, fingerprint string) error {
	_, err := call(ctx, c, pb.NewKeyServiceClient(c.conn).RemovePGPKey, &pb.RemovePGPKeyRequest{Request: pki.NewID(), Fingerprint: fingerprint})
	return err
}
