package client

import (
	"context"

	pb "kmaster/proto/kmaster/v1"
)

// SecretKey returns the public key to which pillar values are encrypted.
func (c *Client) SecretKey(ctx context.Context) (string, error) {
	response, err := call(ctx, c, c.api.GetSecretKey, &pb.GetSecretKeyRequest{})
	return response.GetRecipient(), err
}
