package client

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "kmaster/proto/kmaster/v1"
)

// AuditQuery selects the entries that meet all that it sets.
type AuditQuery struct {
	User, Node   string
	Since, Until time.Time
	MaxNodes     uint32 // to name in an entry; 0 is all
}

// AuditEntry is one thing that a user, or the bearer of a token, did.
type AuditEntry struct {
	Sequence  uint64    `json:"sequence"`
	Time      time.Time `json:"time"`
	User      string    `json:"user"`
	Action    string    `json:"action"`
	Subject   string    `json:"subject"`
	Detail    string    `json:"detail"`
	Nodes     []string  `json:"nodes"`
	NodeCount int       `json:"node_count"`
	Revision  string    `json:"revision"`
	Git
}

// Audit hands over each entry once, oldest first. If some that the query might select were dropped for their age,
// it returns the time at which the log begins.
func (c *Client) Audit(ctx context.Context, query AuditQuery, handle func(AuditEntry) error) (keptSince time.Time, err error) {
	request := &pb.AuditRequest{User: query.User, Node: query.Node, MaxNodes: query.MaxNodes}
	if !query.Since.IsZero() {
		request.Since = timestamppb.New(query.Since)
	}
	if !query.Until.IsZero() {
		request.Until = timestamppb.New(query.Until)
	}
	err = c.retry(ctx, func(heard func()) error {
		return receive(ctx, c.users().Audit, request, func(response *pb.AuditResponse) error {
			heard()
			e := response.GetEntry()
			if e == nil {
				keptSince = response.GetKeptSince().AsTime()
				return nil
			}
			request.After = e.Sequence
			return handle(AuditEntry{
				Sequence: e.Sequence, Time: e.Time.AsTime(), User: e.User, Action: e.Action, Subject: e.Subject, Detail: e.Detail,
				Nodes: list(e.Nodes), NodeCount: int(e.NodeCount), Revision: e.Revision, Git: Git{Commit: e.GitCommit, Dirty: e.GitDirty},
			})
		})
	})
	return keptSince, err
}
