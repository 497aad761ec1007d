package minion

import (
	"context"
	"crypto/ecdsa"
	"crypto/x509"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// authority is the state.Authority of one job.
type authority struct {
	master       *masterClient
	entitlements pki.Entitlements
}

func (a *authority) Entitlements() pki.Entitlements { return a.entitlements }

func (a *authority) Certify(ctx context.Context, policy string, key *ecdsa.PrivateKey, extraNames []string) (*x509.Certificate, error) {
	granted, err := a.entitlements.Certificate(policy)
	if err != nil {
		return nil, err
	}
	request := &pb.CertifyRequest{Job: a.master.job, Policy: policy, ExtraNames: extraNames}
	if request.CertificateRequest, err = pki.NewRequest(key); err != nil {
		return nil, err
	}
	response, err := ask(ctx, a.master, a.master.api.Certify, request)
	if err != nil {
		return nil, err
	}
	a.entitlements.Cas[granted.Ca] = response.Ca
	return x509.ParseCertificate(response.Certificate)
}

func (a *authority) FetchCA(ctx context.Context, name string) ([]byte, error) {
	response, err := ask(ctx, a.master, a.master.api.FetchCA, &pb.FetchCARequest{Job: a.master.job, Name: name})
	if err != nil {
		return nil, err
	}
	a.entitlements.Cas[name] = response.Certificate
	return response.Certificate, nil
}

func (a *authority) FetchSharedKey(ctx context.Context, name string) (*ecdsa.PrivateKey, error) {
	granted, err := a.entitlements.KeyPair(name)
	if err != nil {
		return nil, err
	}
	response, err := ask(ctx, a.master, a.master.api.FetchSharedKey, &pb.FetchSharedKeyRequest{Job: a.master.job, Name: name})
	if err != nil {
		return nil, err
	}
	key, err := pki.ParseKey(response.PrivateKey)
	if err != nil {
		return nil, err
	}
	granted.PublicKey, err = x509.MarshalPKIXPublicKey(key.Public())
	return key, err
}

func (a *authority) FetchSymmetricKey(ctx context.Context, name string) ([]*pb.SymmetricVersion, error) {
	granted, err := a.entitlements.SymmetricKey(name)
	if err != nil {
		return nil, err
	}
	response, err := ask(ctx, a.master, a.master.api.FetchSharedKey, &pb.FetchSharedKeyRequest{Job: a.master.job, Name: name, Symmetric: true})
	if err != nil {
		return nil, err
	}
	granted.Versions = nil
	for _, version := range response.Versions { // the entitlements are stored, so they get no secret
		granted.Versions = append(granted.Versions, &pb.SymmetricVersion{Number: version.Number, Fingerprint: version.Fingerprint, Retired: version.Retired})
	}
	return response.Versions, nil
}

// ask makes a call in mid-job, and waits out a master's absence for a while.
func ask[Request, Response any](ctx context.Context, master *masterClient,
	method func(context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (response Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	err = master.call(ctx, func() error {
		response, err = method(ctx, request)
		return err
	})
	switch {
	case err == nil:
		return response, nil
	case refused(err):
		return response, wire.Plain(err)
	}
	return response, fmt.Errorf("no master answered: %s", status.Convert(err).Message())
}
