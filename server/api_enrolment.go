package server

import (
	"context"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc/peer"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

type enrolmentAPI struct {
	pb.UnimplementedEnrolmentServiceServer
	*Server
}

func (a *enrolmentAPI) Enrol(ctx context.Context, request *pb.EnrolRequest) (*pb.EnrolResponse, error) {
	if err := wire.CheckName("node ID", request.Node); err != nil {
		return nil, err
	}
	addresses, err := cleanAddresses(request.Addresses)
	if err != nil {
		return nil, err
	}
	signed, err := pki.ParseRequest(request.CertificateRequest)
	if err != nil {
		return nil, fmt.Errorf("the certificate request: %w", err)
	}
	enrol := &storepb.Enrol{
		TokenId: request.TokenId, SecretHash: pki.SecretHash(request.TokenSecret),
		Node: request.Node, KeyHash: pki.KeyHash(signed.RawSubjectPublicKeyInfo), Addresses: addresses, Source: sourceOf(ctx),
	}
	done, err := a.store.CheckEnrol(enrol, time.Now())
	if err == nil && !done {
		err = a.store.Commit(&storepb.Command{Change: &storepb.Command_Enrol{Enrol: enrol}})
	}
	if err != nil {
		a.log.Warn("enrolment failed", "node", request.Node, "error", err)
		return nil, err
	}
	cert, err := a.authority.Issue(pki.Identity{Role: pki.Minion, Name: request.Node}, signed.PublicKey)
	if err != nil {
		return nil, err
	}
	a.log.Info("node enrolled", "node", request.Node, "token", request.TokenId)
	return &pb.EnrolResponse{Certificate: cert.Raw}, nil
}

// sourceOf returns the address that a call came from.
func sourceOf(ctx context.Context) string {
	if p, ok := peer.FromContext(ctx); ok {
		if address, ok := p.Addr.(*net.TCPAddr); ok {
			return address.IP.String()
		}
	}
	return ""
}
