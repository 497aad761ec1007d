package client

import (
	"context"
	"errors"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// SecretKey returns the public key to which pillar values are encrypted.
func (c *Client) SecretKey(ctx context.Context) (string, error) {
	response, err := call(ctx, c, c.api.GetSecretKey, &pb.GetSecretKeyRequest{})
	return response.GetRecipient(), err
}

// maxReencryptedBytes keeps a request, and its answer of the same size, well within a message.
const maxReencryptedBytes = 1 << 20

// Reencrypted is what the masters have made of some encrypted values.
type Reencrypted struct {
	// Values has each that a key of the cluster opens, with its ciphertext for the newest key, which may be the same.
	Values map[string]string
	// Recipient is the newest public key, and Former are some that it has replaced.
	Recipient string
	Former    []string
}

// Reencrypt has the masters encrypt values to their newest key. No plaintext leaves them.
func (c *Client) Reencrypt(ctx context.Context, ciphertexts []string) (Reencrypted, error) {
	result := Reencrypted{Values: map[string]string{}}
	for result.Recipient == "" || len(ciphertexts) > 0 {
		count := 0
		for size := 0; count < min(len(ciphertexts), wire.MaxReencrypted) && size < maxReencryptedBytes; count++ {
			size += len(ciphertexts[count])
		}
		response, err := call(ctx, c, pb.NewSecretServiceClient(c.conn).ReencryptSecrets, &pb.ReencryptSecretsRequest{Ciphertexts: ciphertexts[:count]})
		if err != nil {
			return result, err
		}
		if len(response.Ciphertexts) != count || response.Recipient == "" || result.Recipient != "" && result.Recipient != response.Recipient {
			return result, errors.New("the key for secrets has changed meanwhile: run the command again")
		}
		for i, renewed := range response.Ciphertexts {
			if renewed != "" {
				result.Values[ciphertexts[i]] = renewed
			}
		}
		result.Recipient, result.Former, ciphertexts = response.Recipient, response.FormerRecipients, ciphertexts[count:]
	}
	return result, nil
}

// FinishReencrypting tells the masters that a tree has no value for a key before the given one.
func (c *Client) FinishReencrypting(ctx context.Context, recipient string) error {
	_, err := call(ctx, c, pb.NewSecretServiceClient(c.conn).FinishReencrypting, &pb.FinishReencryptingRequest{Recipient: recipient})
	return err
}
