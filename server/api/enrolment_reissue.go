package api

import (
	"context"
	"crypto"
	"fmt"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
)

// reissueProtocol is the first in which a minion can move to a new CA.
const reissueProtocol = 2

func (s *enrolmentService) Reissue(ctx context.Context, request *pb.ReissueRequest) (*pb.ReissueResponse, error) {
	expiry, err := s.nextExpiry(ctx)
	if err != nil {
		return nil, err
	}
	proven, err := pki.ParseRequest(request.CertificateRequest)
	if err != nil {
		return nil, fmt.Errorf("the certificate request: %w", err)
	}
	ca, who, has := s.cas().Issuer, auth.Successor(ctx, s.store), auth.Issuer(ctx).Generation
	if who.Role == pki.Minion { // one that has enrolled again has the new CA's certificate for its old key
		has = s.store.Node(who.Name).GetCaGeneration()
	}
	if has >= ca.Generation {
		return &pb.ReissueResponse{}, nil
	}
	response, key := &pb.ReissueResponse{Ca: ca.Certificate.Raw}, crypto.PublicKey(proven.PublicKey)
	if who.Role == pki.User && who.Name == fsm.BuiltInAdmin {
		if key, response.Key, err = s.releaseAdminKey(ctx, ca); err != nil {
			return nil, err
		}
	}
	cert, err := ca.IssueUntil(who, key, expiry)
	if err != nil {
		return nil, err
	}
	response.Certificate = cert.Raw
	return response, nil
}

// releaseAdminKey leaves a trace of each copy of admin.yaml that outlives a rotation.
func (s *enrolmentService) releaseAdminKey(ctx context.Context, ca *pki.Authority) (public crypto.PublicKey, text string, err error) {
	key, _, err := auth.AdminKey(ca, s.store.User(fsm.BuiltInAdmin).Seed)
	if err != nil {
		return nil, "", err
	}
	if err := auth.Audit(ctx, s.store, &storepb.AuditEvent{Action: "copy admin.yaml", Detail: "from=" + auth.Source(ctx)}); err != nil {
		return nil, "", err
	}
	text, err = pki.EncodeKey(key)
	return key.Public(), text, err
}

func (s *enrolmentService) ConfirmReissue(ctx context.Context, _ *pb.ConfirmReissueRequest) (*pb.ConfirmReissueResponse, error) {
	return &pb.ConfirmReissueResponse{}, auth.RecordReissue(ctx, s.store)
}

// keyToReplace returns the request for a node whose key dates from an earlier CA, or nil.
func keyToReplace(node *storepb.Node, authority *storepb.Authority) *pb.ReplaceKey {
	issuing := fsm.NewestGeneration(authority)
	if authority.GetPhase() == pb.RotationPhase_ROTATION_PHASE_TRUST {
		issuing--
	}
	if node == nil || node.CaGeneration >= issuing {
		return nil
	}
	return &pb.ReplaceKey{KeyHash: node.KeyHash}
}
