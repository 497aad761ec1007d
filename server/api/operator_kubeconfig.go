package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/keys"
)

const (
	// Kubernetes cannot revoke a certificate.
	maxAdminTTL      = 365 * 24 * time.Hour
	controlPlaneRole = "master"
	apiServerKey     = setkeys.APIServer
)

func (s *operatorService) CertifyAdmin(ctx context.Context, request *pb.CertifyAdminRequest) (*pb.CertifyAdminResponse, error) {
	if ttl := request.Ttl.AsDuration(); ttl < time.Second || ttl > maxAdminTTL {
		return nil, fmt.Errorf("--ttl must be from 1s to %.0fh", maxAdminTTL.Hours())
	}
	if s.store.Key(keys.CAName(request.Ca)) == nil {
		return nil, fmt.Errorf("there is no CA %.80q: the first apply that uses a CA makes it", request.Ca)
	}
	response := &pb.CertifyAdminResponse{}
	if request.FindServer {
		var err error
		if response.Server, err = s.apiServer(ctx); err != nil {
			return nil, fmt.Errorf("cannot tell where the API server is, so pass --server: %w", err)
		}
	}
	terms := &pb.Terms{CommonName: "kmaster:" + auth.Caller(ctx), Organizations: []string{"system:masters"}, Client: true, Life: request.Ttl}
	cert, ca, err := s.keyring.Certify(auth.Caller(ctx), request.Ca, terms, request.CertificateRequest)
	if err != nil {
		return nil, err
	}
	event := &storepb.AuditEvent{
		Action: "kubeconfig", Subject: request.Ca, Detail: "ttl=" + request.Ttl.AsDuration().String(), Request: pki.KeyHash(cert.RawSubjectPublicKeyInfo),
	}
	if err := auth.Audit(ctx, s.store, event); err != nil {
		return nil, err
	}
	response.Certificate, response.Ca = cert.Raw, ca.Raw
	return response, nil
}

// onlyForNodes reports whether an API server's host or URL is one that only the cluster's own nodes can use.
func onlyForNodes(server string) bool {
	address, _, _ := strings.Cut(strings.TrimPrefix(server, "https://"), "/")
	return wire.IsLoopback(address)
}

// apiServer asks control-plane nodes only, since a pillar can depend on what its node says of itself.
func (s *operatorService) apiServer(ctx context.Context) (string, error) {
	var addresses []string
	for _, node := range s.store.Nodes() {
		if !slices.Contains(node.Roles, controlPlaneRole) {
			continue
		}
		if server, err := s.assigner.PillarText(ctx, node, apiServerKey); server != "" && !onlyForNodes(server) || err != nil {
			return server, err
		}
		if s.dispatcher.Online(node.Id) {
			addresses = slices.Concat(node.Addresses, addresses)
		} else {
			addresses = append(addresses, node.Addresses...)
		}
	}
	if len(addresses) == 0 {
		return "", errors.New("no node with the role " + controlPlaneRole + " has an address, or the pillar key " + apiServerKey)
	}
	return addresses[0], nil
}
