package etcdapi

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// ID is that of a member or a cluster. The gateway writes it as a text, and the peer port as a number.
type ID uint64

// String writes the ID as etcdctl does.
func (id ID) String() string { return strconv.FormatUint(uint64(id), 16) }

// MarshalJSON implements json.Marshaler.
func (id ID) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, `"%d"`, uint64(id)), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (id *ID) UnmarshalJSON(data []byte) error {
	number, err := strconv.ParseUint(strings.Trim(string(data), `"`), 10, 64)
	*id = ID(number)
	return err
}

// Member is one member of a cluster. Until it has first started it has no client URLs and, if it was added later, no name.
type Member struct {
	ID         ID       `json:"ID"`
	Name       string   `json:"name,omitempty"`
	PeerURLs   []string `json:"peerURLs,omitempty"`
	ClientURLs []string `json:"clientURLs,omitempty"`
	IsLearner  bool     `json:"isLearner,omitempty"`
}

// Cluster is the members that one of them knows of.
type Cluster struct {
	ID      ID
	Members []Member
}

// Header says who has answered.
type Header struct {
	Cluster ID `json:"cluster_id"`
	Member  ID `json:"member_id"`
}

// Status is how one member is.
type Status struct {
	Header Header `json:"header"`
	Leader ID     `json:"leader"`
	Size   int64  `json:"dbSize,string"`
}

// Status needs no quorum.
func (c *Client) Status(ctx context.Context, endpoint string) (status Status, err error) {
	err = c.Call(ctx, endpoint, "maintenance/status", struct{}{}, &status)
	return status, err
}

// Members returns the members that a quorum has agreed on. A learner refuses it.
func (c *Client) Members(ctx context.Context, endpoint string) (*Cluster, error) {
	// A member lists them from memory. After a read, that has caught up with the quorum.
	read := struct {
		Key []byte `json:"key"`
	}{[]byte("health")}
	if err := c.Call(ctx, endpoint, "kv/range", read, nil); err != nil {
		return nil, err
	}
	var list struct {
		Header  Header   `json:"header"`
		Members []Member `json:"members"`
	}
	if err := c.Call(ctx, endpoint, "cluster/member/list", struct{}{}, &list); err != nil {
		return nil, err
	}
	return &Cluster{ID: list.Header.Cluster, Members: list.Members}, nil
}

// AddLearner returns the members, the new one among them.
func (c *Client) AddLearner(ctx context.Context, endpoint, peerURL string) ([]Member, error) {
	var added struct {
		Members []Member `json:"members"`
	}
	request := struct {
		PeerURLs  []string `json:"peerURLs"`
		IsLearner bool     `json:"isLearner"`
	}{[]string{peerURL}, true}
	err := c.Call(ctx, endpoint, "cluster/member/add", request, &added)
	return added.Members, err
}

// Promote makes a learner vote. etcd refuses until it has caught up.
func (c *Client) Promote(ctx context.Context, endpoint string, id ID) error {
	return c.Call(ctx, endpoint, "cluster/member/promote", Member{ID: id}, nil)
}

// Remove takes a member out for good.
func (c *Client) Remove(ctx context.Context, endpoint string, id ID) error {
	return c.Call(ctx, endpoint, "cluster/member/remove", Member{ID: id}, nil)
}

// SetPeerURL gives a member another address.
func (c *Client) SetPeerURL(ctx context.Context, endpoint string, id ID, peerURL string) error {
	return c.Call(ctx, endpoint, "cluster/member/update", Member{ID: id, PeerURLs: []string{peerURL}}, nil)
}

// MoveLeader must go to the leader's endpoint.
func (c *Client) MoveLeader(ctx context.Context, endpoint string, to ID) error {
	request := struct {
		Target ID `json:"targetID"`
	}{to}
	return c.Call(ctx, endpoint, "maintenance/transfer-leadership", request, nil)
}

// FirstMemberHeader is how a node that has no data says, on its peer port, which node it expects to start the cluster.
const FirstMemberHeader = "Kmaster-First-Member"

// Peer is the answer of a peer port. It has one of the two.
type Peer struct {
	Cluster     *Cluster // as that member knows it, with or without a quorum
	FirstMember string
}

// AskPeer asks who is at a peer URL.
func (c *Client) AskPeer(ctx context.Context, peerURL string) (Peer, error) {
	answer, err := c.send(ctx, http.MethodGet, peerURL+"/members", nil)
	if err != nil {
		return Peer{}, err
	}
	if first := answer.header.Get(FirstMemberHeader); first != "" {
		return Peer{FirstMember: first}, nil
	}
	cluster := &Cluster{}
	if err := answer.decode(&cluster.Members); err != nil {
		return Peer{}, err
	}
	id, err := strconv.ParseUint(answer.header.Get("X-Etcd-Cluster-ID"), 16, 64)
	if err != nil {
		return Peer{}, fmt.Errorf("the answer names no cluster: %w", err)
	}
	cluster.ID = ID(id)
	return Peer{Cluster: cluster}, nil
}
