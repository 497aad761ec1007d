package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
)

const (
	// Kubernetes cannot revoke a certificate.
	maxAdminTTL      = 365 * 24 * time.Hour
	maxGroups        = 32
	maxSubjectName   = 253
	controlPlaneRole = "master"
	apiServerKey     = setkeys.APIServer
)

func (s *operatorService) CertifyAdmin(ctx context.Context, request *pb.CertifyAdminRequest) (*pb.CertifyAdminResponse, error) {
	if ttl := request.Ttl.AsDuration(); ttl < time.Second || ttl > maxAdminTTL {
		return nil, fmt.Errorf("--ttl must be from 1s to %.0fh", maxAdminTTL.Hours())
	}
	if !s.keyring.HasCA(request.Ca) {
		return nil, fmt.Errorf("there is no CA %.80q: the first apply that uses a CA makes it", request.Ca)
	}
	terms, err := termsOfUser(auth.Caller(ctx), request)
	if err != nil {
		return nil, err
	}
	response := &pb.CertifyAdminResponse{Warnings: s.groupWarnings(request)}
	if request.FindServer {
		if response.Server, err = s.apiServer(ctx); err != nil {
			return nil, fmt.Errorf("cannot tell where the API server is, so pass --server: %w", err)
		}
	}
	cert, ca, err := s.keyring.Certify(auth.Caller(ctx), request.Ca, terms, request.CertificateRequest)
	if err != nil {
		return nil, err
	}
	detail := fmt.Sprintf("user=%s groups=%s ttl=%s", terms.CommonName, strings.Join(terms.Organizations, ","), request.Ttl.AsDuration())
	event := &storepb.AuditEvent{
		Action: "kubeconfig", Subject: request.Ca, Detail: detail, Request: pki.KeyHash(cert.RawSubjectPublicKeyInfo),
	}
	if err := auth.Audit(ctx, s.store, event); err != nil {
		return nil, err
	}
	response.Certificate, response.Ca = cert.Raw, ca.Raw
	response.Trusted = []byte(pki.EncodeCertificates(s.keyring.TrustedCAs(request.Ca)))
	return response, nil
}

// termsOfUser gives a request without groups system:masters, which is all that an earlier kmaster can ask for.
func termsOfUser(caller string, request *pb.CertifyAdminRequest) (*pb.Terms, error) {
	terms := &pb.Terms{CommonName: cmp.Or(request.User, caller), Organizations: sets.Union(request.Groups), Client: true, Life: request.Ttl}
	if request.User == "" && len(request.Groups) == 0 {
		terms.CommonName, terms.Organizations = "kmaster:"+caller, []string{pki.SuperuserGroup}
	}
	if len(request.Groups) > maxGroups {
		return nil, fmt.Errorf("past the limit of %d groups", maxGroups)
	}
	for _, name := range append([]string{terms.CommonName}, terms.Organizations...) {
		if name == "" || len(name) > maxSubjectName || name != strings.TrimSpace(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, fmt.Errorf("%.80q cannot name a user or a group: give up to %d bytes on one line, with no space at either end", name, maxSubjectName)
		}
	}
	return terms, nil
}

func (s *operatorService) groupWarnings(request *pb.CertifyAdminRequest) []string {
	switch {
	case slices.Contains(request.Groups, pki.SuperuserGroup), request.User == "" && len(request.Groups) == 0:
		return []string{"nothing can withdraw the rights of " + pki.SuperuserGroup + " before the certificate ends, but a rotation of the CA"}
	case slices.Contains(request.Groups, pki.AdminsGroup) && s.assigner.KeepsGroupOnNodes(s.store.FleetDefault(), request.Ca, pki.SuperuserGroup):
		return []string{fmt.Sprintf("the fleet's tree still gives nodes %s, so it may not bind the group %s: update the tree, "+
			"or pass --group %[1]s", pki.SuperuserGroup, pki.AdminsGroup)}
	}
	return nil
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
