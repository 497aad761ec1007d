package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/dispatch"
	"kmaster/server/work"
)

// entitledNode is a node that is running an apply, with what that job's revision allows it.
type entitledNode struct {
	pki.Entitlements
	node     *storepb.Node
	revision string
}

func (s *minionService) entitle(ctx context.Context, id string) (who entitledNode, err error) {
	run, err := s.jobs.RunningApply(ctx, id)
	if err != nil {
		return who, err
	}
	job, task := run.Job, run.Task
	who.node, who.revision = run.Node, job.Spec.GetApply().Revision
	switch {
	// A task that the master gave up on stays open to its node's result, but must not keep old policies alive.
	case who.revision == "" || time.Since(task.Started.AsTime()) > dispatch.MaxJobAge:
		return who, work.ErrNotApplying
	case s.store.RemovalOf(run.Node.Id) != "":
		return who, errors.New("a node that is being removed gets no certificate and no key")
	case job.Spec.GetApply().DryRun:
		return who, errors.New("a dry run gets no certificate and no key")
	}
	if who.Entitlements, err = s.assigner.Entitlements(who.revision, who.node); err != nil {
		return who, err
	}
	// A node could otherwise keep old policies for good, by failing each new revision and reporting a renewal as due.
	unattended := job.Automatic != storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED || task.Presumed
	if newer := s.store.NewerRevision(job, who.node); unattended && newer != "" {
		allowed, err := s.assigner.Entitlements(newer, who.node)
		if err != nil {
			return who, fmt.Errorf("the policies of a newer revision cannot be read: %w", err)
		}
		who.LimitTo(allowed, "a newer revision no longer gives this node that; apply the tree to it")
	}
	return who, nil
}

func (s *minionService) Certify(ctx context.Context, request *pb.CertifyRequest) (*pb.CertifyResponse, error) {
	who, err := s.entitle(ctx, request.Job)
	if err != nil {
		return nil, err
	}
	granted, err := who.Certificate(request.Policy)
	if err != nil {
		s.log.Warn("certificate refused", "node", who.node.Id, "error", err)
		return nil, err
	}
	extra, err := pki.ExtraNames(request.Policy, granted.ExtraNames, request.ExtraNames)
	if err != nil {
		return nil, err
	}
	granted.Terms.Names = sets.Union(granted.Terms.Names, extra)
	cert, ca, err := s.keyring.Certify(who.node.Id, granted.Ca, granted.Terms, request.CertificateRequest)
	if err != nil {
		return nil, err
	}
	return &pb.CertifyResponse{Certificate: cert.Raw, Ca: ca.Raw}, s.holdNames(who, request.Policy, extra)
}

func (s *minionService) holdNames(who entitledNode, policy string, extra []string) error {
	names, err := s.assigner.NamesToHold(who.revision, policy, who.node, extra)
	if err != nil || len(names) == 0 {
		return err
	}
	return s.store.Commit(&storepb.Command{Change: &storepb.Command_HoldNames{HoldNames: &storepb.HoldNames{Node: who.node.Id, Names: names}}})
}

func (s *minionService) FetchCA(ctx context.Context, request *pb.FetchCARequest) (*pb.FetchCAResponse, error) {
	who, err := s.entitle(ctx, request.Job)
	if err == nil {
		_, err = who.CA(request.Name)
	}
	if err != nil {
		return nil, err
	}
	ca, err := s.keyring.CA(request.Name)
	if err != nil {
		return nil, err
	}
	return &pb.FetchCAResponse{Certificate: ca.Certificate.Raw}, nil
}

func (s *minionService) FetchSharedKey(ctx context.Context, request *pb.FetchSharedKeyRequest) (*pb.FetchSharedKeyResponse, error) {
	who, err := s.entitle(ctx, request.Job)
	if err != nil {
		return nil, err
	}
	ofType := who.KeyPair
	if request.Symmetric {
		ofType = who.SymmetricKey
	}
	if _, err := ofType(request.Name); err != nil {
		s.log.Warn("shared key refused", "node", who.node.Id, "error", err)
		return nil, err
	}
	response, err := s.openSharedKey(request)
	if err == nil {
		s.log.Info("shared key sent", "node", who.node.Id, "key", request.Name)
	}
	return response, err
}

func (s *minionService) openSharedKey(request *pb.FetchSharedKeyRequest) (*pb.FetchSharedKeyResponse, error) {
	if request.Symmetric {
		versions, err := s.keyring.SymmetricKey(request.Name)
		return &pb.FetchSharedKeyResponse{Versions: versions}, err
	}
	key, err := s.keyring.SharedKey(request.Name)
	if err != nil {
		return nil, err
	}
	text, err := pki.EncodeKey(key)
	return &pb.FetchSharedKeyResponse{PrivateKey: text}, err
}
