package server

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
	"kmaster/server/keys"
)

const (
	// Kubernetes cannot revoke a certificate.
	maxAdminTTL      = 365 * 24 * time.Hour
	controlPlaneRole = "master"
	apiServerKey     = setkeys.APIServer
)

func (a *operatorAPI) CertifyAdmin(ctx context.Context, request *pb.CertifyAdminRequest) (*pb.CertifyAdminResponse, error) {
	if ttl := request.Ttl.AsDuration(); ttl < time.Second || ttl > maxAdminTTL {
		return nil, fmt.Errorf("--ttl must be from 1s to %.0fh", maxAdminTTL.Hours())
	}
	if a.store.Key(keys.CAName(request.Ca)) == nil {
		return nil, fmt.Errorf("there is no CA %.80q: the first apply that uses a CA makes it", request.Ca)
	}
	response := &pb.CertifyAdminResponse{}
	if request.FindServer {
		var err error
		if response.Server, err = a.apiServer(ctx); err != nil {
			return nil, fmt.Errorf("cannot tell where the API server is, so pass --server: %w", err)
		}
	}
	terms := &pb.Terms{CommonName: "kmaster:" + caller(ctx), Organizations: []string{"system:masters"}, Client: true, Life: request.Ttl}
	cert, ca, err := a.certify(caller(ctx), request.Ca, terms, request.CertificateRequest)
	if err != nil {
		return nil, err
	}
	deed := &storepb.AuditEvent{
		Action: "kubeconfig", Subject: request.Ca, Detail: "ttl=" + request.Ttl.AsDuration().String(), Request: pki.KeyHash(cert.RawSubjectPublicKeyInfo),
	}
	if err := a.auditDeed(ctx, deed); err != nil {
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
func (a *operatorAPI) apiServer(ctx context.Context) (string, error) {
	var addresses []string
	for _, node := range a.store.Nodes() {
		if !slices.Contains(node.Roles, controlPlaneRole) {
			continue
		}
		if server, err := a.catalog.PillarText(ctx, node, apiServerKey); server != "" && !onlyForNodes(server) || err != nil {
			return server, err
		}
		if a.dispatcher.Online(node.Id) {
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
