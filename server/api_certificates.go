package server

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/dispatch"
)

// applicant is a node that is running an apply, with what that job's revision allows it.
type applicant struct {
	pki.Entitlements
	node     *storepb.Node
	revision string
}

func (a *minionAPI) applicant(ctx context.Context, id string) (who applicant, err error) {
	job, task := a.store.Task(id, caller(ctx))
	who.node, who.revision = a.store.Node(caller(ctx)), job.GetSpec().GetApply().GetRevision()
	switch {
	// A task that the master gave up on stays open to its node's result, but must not keep old policies alive.
	case !started(task) || who.revision == "" || who.node == nil || time.Since(task.Started.AsTime()) > dispatch.MaxJobAge:
		return who, errors.New("this node is not running that apply")
	case job.Spec.GetApply().DryRun:
		return who, errors.New("a dry run gets no certificate and no key")
	}
	if who.Entitlements, err = a.catalog.Entitlements(who.revision, who.node); err != nil {
		return who, err
	}
	// A node could otherwise keep old policies for good, by failing each new revision and reporting a renewal as due.
	unwatched := job.Automatic != storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED || task.Presumed
	if newer := a.store.NewerRevision(job, who.node); unwatched && newer != "" {
		allowed, err := a.catalog.Entitlements(newer, who.node)
		if err != nil {
			return who, fmt.Errorf("the policies of a newer revision cannot be read: %w", err)
		}
		who.LimitTo(allowed, "a newer revision no longer gives this node that; apply the tree to it")
	}
	return who, nil
}

func (a *minionAPI) Certify(ctx context.Context, request *pb.CertifyRequest) (*pb.CertifyResponse, error) {
	who, err := a.applicant(ctx, request.Job)
	if err != nil {
		return nil, err
	}
	granted, err := who.Certificate(request.Policy)
	if err != nil {
		a.log.Warn("certificate refused", "node", who.node.Id, "error", err)
		return nil, err
	}
	extra, err := pki.ExtraNames(request.Policy, granted.ExtraNames, request.ExtraNames)
	if err != nil {
		return nil, err
	}
	granted.Terms.Names = pki.Set(granted.Terms.Names, extra)
	cert, ca, err := a.certify(who.node.Id, granted.Ca, granted.Terms, request.CertificateRequest)
	if err != nil {
		return nil, err
	}
	return &pb.CertifyResponse{Certificate: cert.Raw, Ca: ca.Raw}, a.holdNames(who, request.Policy, extra)
}

func (s *Server) certify(holder, caName string, terms *pb.Terms, request []byte) (cert, ca *x509.Certificate, err error) {
	proven, err := pki.ParseRequest(request)
	if err != nil {
		return nil, nil, fmt.Errorf("the certificate request: %w", err)
	}
	authority, err := s.keyring.CA(caName)
	if err != nil {
		return nil, nil, err
	}
	if cert, err = authority.Certify(terms, proven.PublicKey, time.Now()); err != nil {
		return nil, nil, err
	}
	s.log.Info("certificate signed", "for", holder, "ca", caName, "subject", cert.Subject.String(), "names", terms.Names,
		"serial", cert.SerialNumber.Text(16), "expires", cert.NotAfter)
	return cert, authority.Certificate, nil
}

func (a *minionAPI) holdNames(who applicant, policy string, extra []string) error {
	names, err := a.catalog.NamesToHold(who.revision, policy, who.node, extra)
	if err != nil || len(names) == 0 {
		return err
	}
	return a.store.Commit(&storepb.Command{Change: &storepb.Command_HoldNames{HoldNames: &storepb.HoldNames{Node: who.node.Id, Names: names}}})
}

func (a *minionAPI) FetchCA(ctx context.Context, request *pb.FetchCARequest) (*pb.FetchCAResponse, error) {
	who, err := a.applicant(ctx, request.Job)
	if err == nil {
		_, err = who.CA(request.Name)
	}
	if err != nil {
		return nil, err
	}
	ca, err := a.keyring.CA(request.Name)
	if err != nil {
		return nil, err
	}
	return &pb.FetchCAResponse{Certificate: ca.Certificate.Raw}, nil
}

func (a *minionAPI) FetchSharedKey(ctx context.Context, request *pb.FetchSharedKeyRequest) (*pb.FetchSharedKeyResponse, error) {
	who, err := a.applicant(ctx, request.Job)
	if err != nil {
		return nil, err
	}
	if _, err := who.SharedKey(request.Name); err != nil {
		a.log.Warn("shared key refused", "node", who.node.Id, "error", err)
		return nil, err
	}
	key, err := a.keyring.SharedKey(request.Name)
	if err != nil {
		return nil, err
	}
	a.log.Info("shared key sent", "node", who.node.Id, "key", request.Name)
	text, err := pki.EncodeKey(key)
	return &pb.FetchSharedKeyResponse{PrivateKey: text}, err
}

// checkedUpkeep bounds what a node can have stored. All that it can bring about is applies on itself.
func checkedUpkeep(upkeep *pb.Upkeep) (*pb.Upkeep, error) {
	checked := &pb.Upkeep{OnFleetChange: upkeep.GetOnFleetChange(), HasPillar: upkeep.GetHasPillar()}
	if due := upkeep.GetRenewal(); due != nil {
		checked.Renewal = timestamppb.New(due.AsTime())
	}
	if len(checked.OnFleetChange) > top.MaxFleetChange || slices.ContainsFunc(checked.OnFleetChange, func(name string) bool { return !top.IsPlainName(name) }) {
		return nil, errors.New("the node reported invalid names for on_fleet_change")
	}
	return checked, nil
}
