package auth

import (
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// callers is who may call a method. An admin may do what an operator may, and an operator what a viewer may.
type callers string

const (
	anyone        callers = "anyone" // with or without a certificate
	minions       callers = "a node"
	masters       callers = "a master"
	nodesAndUsers callers = "a node or a user" // whose certificate may have expired
	viewers       callers = "the role viewer"
	operators     callers = "the role operator"
	admins        callers = "the role admin"
)

// rule is how a method is guarded.
type rule struct {
	who callers
	// noSync skips the wait until this master has caught up with the leader. The call then works without a quorum,
	// and may miss the newest changes, a removal among them.
	noSync bool
	// limited lets in operators who are limited to a target. The handler must then keep to their scope: see scope.go.
	limited bool
}

// rules lists every method. Nobody may call one that is not here.
var rules = map[string]rule{
	healthpb.Health_Check_FullMethodName: {who: anyone, noSync: true},
	healthpb.Health_List_FullMethodName:  {who: anyone, noSync: true},
	healthpb.Health_Watch_FullMethodName: {who: anyone, noSync: true},

	pb.EnrolmentService_Enrol_FullMethodName: {who: anyone},

	pb.EnrolmentService_Renew_FullMethodName:          {who: nodesAndUsers, limited: true},
	pb.EnrolmentService_Reissue_FullMethodName:        {who: nodesAndUsers, limited: true},
	pb.EnrolmentService_ConfirmReissue_FullMethodName: {who: viewers, limited: true},

	storepb.JoinService_Join_FullMethodName:       {who: anyone},
	pb.MastersService_ListMasters_FullMethodName:  {who: viewers, limited: true, noSync: true},
	pb.MastersService_RemoveMaster_FullMethodName: {who: admins},

	storepb.PresenceService_Exchange_FullMethodName:  {who: masters, noSync: true},
	storepb.PresenceService_AskGrains_FullMethodName: {who: masters},

	storepb.PeerService_Raft_FullMethodName:      {who: masters, noSync: true},
	storepb.PeerService_Greet_FullMethodName:     {who: masters, noSync: true},
	storepb.PeerService_Propose_FullMethodName:   {who: masters, noSync: true},
	storepb.PeerService_ReadIndex_FullMethodName: {who: masters, noSync: true},
	storepb.PeerService_Term_FullMethodName:      {who: masters, noSync: true},
	storepb.ReplicaService_Lacks_FullMethodName:  {who: masters, noSync: true},
	storepb.ReplicaService_Put_FullMethodName:    {who: masters, noSync: true},
	storepb.ReplicaService_Get_FullMethodName:    {who: masters, noSync: true},

	storepb.SealService_AddSealKey_FullMethodName:   {who: masters},
	storepb.SealService_DropSealKeys_FullMethodName: {who: masters},

	pb.SecretService_ReencryptSecrets_FullMethodName:   {who: operators},
	pb.SecretService_FinishReencrypting_FullMethodName: {who: operators},

	pb.DriftService_ListDrift_FullMethodName:  {who: viewers, limited: true},
	pb.DriftService_ShareDrift_FullMethodName: {who: masters, noSync: true},

	pb.EventService_ListEvents_FullMethodName: {who: viewers, limited: true},
	pb.EventService_SendEvent_FullMethodName:  {who: minions},

	pb.TriggerService_ListTriggers_FullMethodName:  {who: viewers, limited: true},
	pb.TriggerService_ResumeTrigger_FullMethodName: {who: operators},

	pb.KeyService_ListKeys_FullMethodName:        {who: viewers},
	pb.KeyService_ShowRotation_FullMethodName:    {who: viewers},
	pb.KeyService_PreviewRotation_FullMethodName: {who: operators},
	pb.KeyService_RotateKeys_FullMethodName:      {who: operators}, // kmaster's own keys need an admin
	pb.KeyService_ImportPGPKey_FullMethodName:    {who: admins},
	pb.KeyService_RemovePGPKey_FullMethodName:    {who: admins},

	pb.UserService_WhoAmI_FullMethodName:     {who: viewers, limited: true},
	pb.UserService_Audit_FullMethodName:      {who: viewers},
	pb.UserService_ListUsers_FullMethodName:  {who: admins},
	pb.UserService_AddUser_FullMethodName:    {who: admins},
	pb.UserService_SetUser_FullMethodName:    {who: admins},
	pb.UserService_ExtendUser_FullMethodName: {who: admins},
	pb.UserService_RemoveUser_FullMethodName: {who: admins},

	pb.MineService_ChangeMine_FullMethodName:      {who: minions},
	pb.MineService_FetchMinePillar_FullMethodName: {who: minions},

	pb.MinionService_Attach_FullMethodName:         {who: minions},
	pb.MinionService_Claim_FullMethodName:          {who: minions},
	pb.MinionService_Certify_FullMethodName:        {who: minions},
	pb.MinionService_FetchCA_FullMethodName:        {who: minions},
	pb.MinionService_FetchSharedKey_FullMethodName: {who: minions},
	pb.MinionService_FetchBlobs_FullMethodName:     {who: minions},
	pb.MinionService_QueryMine_FullMethodName:      {who: minions},
	pb.MinionService_AnnounceReboot_FullMethodName: {who: minions},
	pb.MinionService_JobHasNodes_FullMethodName:    {who: minions},
	pb.MinionService_Report_FullMethodName:         {who: minions},

	pb.OperatorService_ListRevisions_FullMethodName: {who: viewers, limited: true},
	pb.OperatorService_WatchJob_FullMethodName:      {who: viewers, limited: true},
	pb.OperatorService_ShowJob_FullMethodName:       {who: viewers, limited: true},
	pb.OperatorService_GetSecretKey_FullMethodName:  {who: viewers, limited: true},
	pb.OperatorService_ListJobs_FullMethodName:      {who: viewers, limited: true},
	pb.OperatorService_ListNodes_FullMethodName:     {who: viewers, limited: true},
	pb.OperatorService_GetNode_FullMethodName:       {who: viewers, limited: true},

	pb.OperatorService_MissingBlobs_FullMethodName:   {who: operators, limited: true},
	pb.OperatorService_UploadBlobs_FullMethodName:    {who: operators},
	pb.OperatorService_CreateRevision_FullMethodName: {who: operators, limited: true},
	pb.OperatorService_PreviewTarget_FullMethodName:  {who: operators, limited: true},
	pb.OperatorService_SteerJob_FullMethodName:       {who: operators, limited: true},
	pb.OperatorService_ChooseRollback_FullMethodName: {who: operators, limited: true},
	pb.OperatorService_SubmitJob_FullMethodName:      {who: operators, limited: true},

	pb.OperatorService_ShowWorkflow_FullMethodName:    {who: viewers, limited: true},
	pb.OperatorService_WatchWorkflow_FullMethodName:   {who: viewers, limited: true},
	pb.OperatorService_PreviewWorkflow_FullMethodName: {who: operators, limited: true},
	pb.OperatorService_SubmitWorkflow_FullMethodName:  {who: operators, limited: true},

	pb.CopyService_Serve_FullMethodName:    {who: operators},
	pb.CopyService_Transfer_FullMethodName: {who: minions},
	pb.CopyService_Relay_FullMethodName:    {who: masters, noSync: true},

	pb.BackupService_Backup_FullMethodName: {who: admins},

	pb.OperatorService_SetNode_FullMethodName:      {who: admins},
	pb.OperatorService_PlanRemoval_FullMethodName:  {who: admins},
	pb.OperatorService_RemoveNode_FullMethodName:   {who: admins},
	pb.OperatorService_CertifyAdmin_FullMethodName: {who: admins},
	pb.OperatorService_CreateToken_FullMethodName:  {who: admins},
	pb.OperatorService_ListTokens_FullMethodName:   {who: admins},
	pb.OperatorService_RevokeToken_FullMethodName:  {who: admins},
}

// admit refuses a caller whom the rule does not name.
func (r rule) admit(who principal) error {
	rights := who.user.GetUser().GetRights()
	kind, within := "a node", []callers{minions, nodesAndUsers}
	switch who.Role {
	case pki.Master:
		kind, within = "a master", []callers{masters}
	case pki.User:
		kind, within = "a user with the role "+rights.Role, map[string][]callers{
			fsm.Viewer:   {nodesAndUsers, viewers},
			fsm.Operator: {nodesAndUsers, viewers, operators},
			fsm.Admin:    {nodesAndUsers, viewers, operators, admins},
		}[rights.Role]
	}
	switch {
	case !slices.Contains(within, r.who):
		return status.Errorf(codes.PermissionDenied, "this needs %s, and %s is %s", r.who, who.Name, kind)
	case rights.GetTarget() != "" && !r.limited:
		return status.Errorf(codes.PermissionDenied, "this is not open to %s, who is an operator limited to %q: ask an unlimited user", who.Name, rights.Target)
	}
	return nil
}

// TakesToken reports whether a method lets its caller in by a join token, in place of a certificate.
func TakesToken(method string) bool {
	return rules[method].who == anyone && strings.HasPrefix(method, "/kmaster.")
}
