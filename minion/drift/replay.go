package drift

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"errors"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
)

// This file stands in for a master in checks and repairs, with the answers that the desired state has kept.

// questionOf returns the key of a query among those answers.
func questionOf(query mine.Query) (string, error) {
	request, err := wire.EncodeMineQuery("", query)
	if err != nil {
		return "", err
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	return blob.Sum(data), err
}

func replay(answers map[string]*pb.Value) mine.Source {
	return func(_ context.Context, query mine.Query) (*value.Dict, error) {
		question, err := questionOf(query)
		if err != nil {
			return nil, err
		}
		if answers[question] == nil { // the last release kept an alias under what it stands for
			query.Alias = ""
			question, _ = questionOf(query) // it has just been encoded
		}
		if answers[question] == nil {
			return nil, errors.New("the last apply did not ask the mine this, so the node has no answer")
		}
		return wire.DecodeDict(answers[question])
	}
}

const errNeedsMaster state.Skip = "Repair waits for an apply, since only a master can supply this"

// absentMaster is the state.Authority of a run that no master has asked for.
type absentMaster struct{ entitlements *pb.Entitlements }

func (a absentMaster) Entitlements() pki.Entitlements {
	return pki.Entitlements{Entitlements: a.entitlements}
}

func (absentMaster) Certify(context.Context, string, *ecdsa.PrivateKey, []string) (*x509.Certificate, error) {
	return nil, errNeedsMaster
}

func (absentMaster) FetchCA(context.Context, string) ([]byte, error) { return nil, errNeedsMaster }

func (absentMaster) FetchSharedKey(context.Context, string) (*ecdsa.PrivateKey, error) {
	return nil, errNeedsMaster
}

func (absentMaster) FetchSymmetricKey(context.Context, string) ([]*pb.SymmetricVersion, error) {
	return nil, errNeedsMaster
}
