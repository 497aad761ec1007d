package server

import (
	pb "kmaster/proto/kmaster/v1"
)

// audience is who may call a method. An admin may do what an operator may, and an operator what a viewer may.
type audience string

const (
	anyone    audience = "anyone" // with or without a certificate
	minions   audience = "a node"
	masters   audience = "a master"
	viewers   audience = "the role viewer"
	operators audience = "the role operator"
	admins    audience = "the role admin"
)

// rule is how a method is guarded.
type rule struct {
	who audience
	// noSync skips the wait until this master has caught up with the leader. The call then works without a quorum,
	// and may miss the newest changes, a removal among them.
	noSync bool
}

// rules lists every method. Nobody may call one that is not here.
var rules = map[string]rule{
	pb.EnrolmentService_Enrol_FullMethodName: {who: anyone},

	pb.MinionService_Attach_FullMethodName:         {who: minions},
	pb.MinionService_Claim_FullMethodName:          {who: minions},
	pb.MinionService_Certify_FullMethodName:        {who: minions},
	pb.MinionService_FetchCA_FullMethodName:        {who: minions},
	pb.MinionService_FetchSharedKey_FullMethodName: {who: minions},
	pb.MinionService_FetchBlobs_FullMethodName:     {who: minions},
	pb.MinionService_QueryMine_FullMethodName:      {who: minions},
	pb.MinionService_Report_FullMethodName:         {who: minions},

	pb.OperatorService_ListRevisions_FullMethodName: {who: viewers},
	pb.OperatorService_WatchJob_FullMethodName:      {who: viewers},
	pb.OperatorService_ShowJob_FullMethodName:       {who: viewers},
	pb.OperatorService_GetSecretKey_FullMethodName:  {who: viewers},
	pb.OperatorService_ListJobs_FullMethodName:      {who: viewers},
	pb.OperatorService_ListNodes_FullMethodName:     {who: viewers},
	pb.OperatorService_GetNode_FullMethodName:       {who: viewers},

	pb.OperatorService_MissingBlobs_FullMethodName:   {who: operators},
	pb.OperatorService_UploadBlobs_FullMethodName:    {who: operators},
	pb.OperatorService_CreateRevision_FullMethodName: {who: operators},
	pb.OperatorService_PreviewTarget_FullMethodName:  {who: operators},
	pb.OperatorService_SubmitJob_FullMethodName:      {who: operators},

	pb.OperatorService_SetNode_FullMethodName:      {who: admins},
	pb.OperatorService_RemoveNode_FullMethodName:   {who: admins},
	pb.OperatorService_CertifyAdmin_FullMethodName: {who: admins},
	pb.OperatorService_CreateToken_FullMethodName:  {who: admins},
	pb.OperatorService_ListTokens_FullMethodName:   {who: admins},
	pb.OperatorService_RevokeToken_FullMethodName:  {who: admins},
}
