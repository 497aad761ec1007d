package api

import (
	"context"
	"errors"
	"fmt"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/secret"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
	"kmaster/server/keys"
)

type secretService struct {
	pb.UnimplementedSecretServiceServer
	keyring keys.Keyring
}

func (s *secretService) ReencryptSecrets(ctx context.Context, request *pb.ReencryptSecretsRequest) (*pb.ReencryptSecretsResponse, error) {
	if len(request.Ciphertexts) > wire.MaxReencrypted {
		return nil, fmt.Errorf("past the limit of %d values in one request", wire.MaxReencrypted)
	}
	identities, err := keys.Identities(s.keyring.Store.State, s.keyring.Seal)
	if err != nil {
		return nil, err
	}
	response := &pb.ReencryptSecretsResponse{
		Recipient: identities[0].Recipient().String(), FormerRecipients: s.keyring.Store.SecretKey().GetFormerRecipients(),
	}
	changed := 0
	for _, text := range request.Ciphertexts {
		renewed := secret.Reencrypt(text, identities[0], identities[1:]...)
		if response.Ciphertexts = append(response.Ciphertexts, renewed); renewed != "" && renewed != text {
			changed++
		}
	}
	if changed > 0 {
		err = auth.Audit(ctx, s.keyring.Store, &storepb.AuditEvent{Action: fsm.ReencryptAction, Detail: fmt.Sprint("values: ", changed)})
	}
	return response, err
}

func (s *secretService) FinishReencrypting(_ context.Context, request *pb.FinishReencryptingRequest) (*pb.FinishReencryptingResponse, error) {
	store, response := s.keyring.Store, &pb.FinishReencryptingResponse{}
	if request.Recipient != s.keyring.Recipient() {
		return nil, errors.New("the key for secrets has changed meanwhile: run the command again")
	}
	state := store.SecretKey()
	if state.GetPrevious() == nil || state.Reencrypted {
		return response, nil
	}
	change := &storepb.ChangeSecretKey{Rotation: state.Rotation, Change: &storepb.ChangeSecretKey_Reencrypted{Reencrypted: request.Recipient}}
	if err := store.Commit(&storepb.Command{Change: &storepb.Command_ChangeSecretKey{ChangeSecretKey: change}}); err != nil && store.SecretKey().GetPrevious() != nil {
		return nil, err
	}
	return response, nil
}
