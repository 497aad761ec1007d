package etcd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
)

// maxMembers bounds the connections of one survey. etcd's makers advise at most 7.
const maxMembers = 25

// connection is the arguments with which a state reaches etcd.
type connection struct {
	Endpoint string `arg:"endpoint" doc:"The client URL of this node's member."`
	CA       string `arg:"ca_bundle" doc:"The file of etcd's CAs."`
	Cert     string `arg:"cert" doc:"A client certificate. For etcd.member_added it must be the member's own, which can serve too."`
	Key      string `arg:"key" doc:"The certificate's key."`
}

// open reads the files from the disk, since running members know nothing of those that a dry run has left out.
func (c connection) open(env *state.Env) (*etcdapi.Client, error) {
	if env.Host.Staged() {
		return nil, host.ErrStaged
	}
	return etcdapi.Open(c.CA, c.Cert, c.Key)
}

// cluster is the arguments of the states that change members.
type cluster struct {
	connection
	Members *value.Dict   `arg:"members" doc:"The peer URL of each node that should be a member, by its ID."`
	Wait    time.Duration `arg:"wait" doc:"Seconds to wait for other nodes."`

	peers  map[string]string // Members
	client *etcdapi.Client
}

// connect checks the arguments, and opens the client. If self is not empty, it must be among the members.
func (c *cluster) connect(env *state.Env, self string) (err error) {
	c.peers = map[string]string{}
	owners := map[string]string{}
	for key, v := range c.Members.All() {
		id, peerURL := value.Str(key), value.Str(v)
		if parsed, err := url.Parse(peerURL); err != nil || parsed.Hostname() == "" || parsed.Port() == "" || peerURL != "https://"+parsed.Host {
			return arguments.Invalid("members", "%s has the peer URL %q; want https://ADDRESS:PORT", id, peerURL)
		}
		if other, taken := owners[peerURL]; taken {
			return arguments.Invalid("members", "%s and %s both have the peer URL %s; remove the node that is gone", other, id, peerURL)
		}
		c.peers[id], owners[peerURL] = peerURL, id
	}
	switch {
	case env.Host.Staged():
		return host.ErrStaged
	case len(c.peers) > maxMembers:
		return arguments.Invalid("members", "%d members are past the limit of %d", len(c.peers), maxMembers)
	case self != "" && c.peers[self] == "":
		return arguments.Invalid("members", "this node, %s, must be among them", self)
	}
	c.client, err = c.open(env)
	return err
}

func (c *cluster) ids() []string { return slices.Sorted(maps.Keys(c.peers)) }

// isWanted reports whether a member is one of Members. One that has never started is known only by its address.
func (c *cluster) isWanted(m etcdapi.Member) bool {
	if m.Name != "" {
		return c.peers[m.Name] != ""
	}
	return slices.ContainsFunc(c.ids(), func(id string) bool { return slices.Contains(m.PeerURLs, c.peers[id]) })
}

// nameOf returns what a report calls a member.
func (c *cluster) nameOf(m etcdapi.Member) string {
	if m.Name != "" {
		return m.Name
	}
	for id, peerURL := range c.peers {
		if slices.Contains(m.PeerURLs, peerURL) {
			return id
		}
	}
	return strings.Join(m.PeerURLs, ",")
}

func (c *cluster) namesOf(members []etcdapi.Member) []string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = c.nameOf(m)
	}
	slices.Sort(names)
	return names
}

// answer is what a peer URL has said, or why it has not.
type answer struct {
	etcdapi.Peer
	err error
}

// ask asks all the peer URLs at once, and returns the answers by URL.
func (c *cluster) ask(ctx context.Context, peerURLs []string) map[string]answer {
	answers := make(map[string]answer, len(peerURLs))
	var lock sync.Mutex
	var asking sync.WaitGroup
	for _, peerURL := range peerURLs {
		asking.Go(func() {
			peer, err := c.client.AskPeer(ctx, peerURL)
			lock.Lock()
			defer lock.Unlock()
			answers[peerURL] = answer{peer, err}
		})
	}
	asking.Wait()
	return answers
}

// survey is what the peer ports of all Members have said.
type survey struct {
	answers map[string]answer // by peer URL
	id      etcdapi.ID        // of the cluster
	views   []*etcdapi.Cluster
}

// survey fails if the nodes are in different clusters.
func (c *cluster) survey(ctx context.Context) (survey, error) {
	s := survey{answers: c.ask(ctx, slices.Collect(maps.Values(c.peers)))}
	var first string
	for _, id := range c.ids() {
		switch view := s.answers[c.peers[id]].Cluster; {
		case view == nil:
		case first != "" && view.ID != s.id:
			return s, fmt.Errorf("%s and %s are in different etcd clusters, with the members %s and %s. Remove the nodes of one of them, "+
				"or stop etcd on those and move their data away", first, id, listOf(c.namesOf(s.views[0].Members)), listOf(c.namesOf(view.Members)))
		default:
			if first == "" {
				first = id
			}
			s.id, s.views = view.ID, append(s.views, view)
		}
	}
	return s, nil
}

// quorum is the members that a quorum has agreed on, and the client URL that gave them.
type quorum struct {
	*etcdapi.Cluster
	endpoint string
}

// remoteEndpoint returns the client URL at which other nodes reach a member, or "" if it serves only its own node.
func remoteEndpoint(m etcdapi.Member) string {
	for _, clientURL := range m.ClientURLs {
		if slices.ContainsFunc(m.PeerURLs, func(peerURL string) bool { return hostOf(peerURL) == hostOf(clientURL) }) {
			return clientURL
		}
	}
	return ""
}

func hostOf(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

// endpoints returns the client URLs of the voters that have answered a survey.
func (s survey) endpoints() (endpoints []string) {
	for _, view := range s.views {
		for _, m := range view.Members {
			if endpoint := remoteEndpoint(m); endpoint != "" && !m.IsLearner && isUp(m, s.answers) && !slices.Contains(endpoints, endpoint) {
				endpoints = append(endpoints, endpoint)
			}
		}
	}
	return endpoints
}

func isUp(m etcdapi.Member, answers map[string]answer) bool {
	return slices.ContainsFunc(m.PeerURLs, func(peerURL string) bool { return answers[peerURL].Cluster != nil })
}

// quorum asks this node's member, and then the others.
func (c *cluster) quorum(ctx context.Context, s survey) (quorum, error) {
	var problems []string
	for _, endpoint := range append([]string{c.Endpoint}, s.endpoints()...) {
		agreed, err := c.client.Members(ctx, endpoint)
		switch {
		case err != nil:
			problems = append(problems, err.Error())
		case s.views != nil && agreed.ID != s.id:
			problems = append(problems, endpoint+" is in another cluster")
		default:
			return quorum{agreed, endpoint}, nil
		}
	}
	return quorum{}, notYet{limit: shortWait, err: errors.New("no etcd member that has a quorum answers (" + strings.Join(problems, "; ") +
		"). Start the other members, and open the client port between them. If most are lost, restore a snapshot")}
}

// health asks the peer port of each member, be it wanted or not.
func (c *cluster) health(ctx context.Context, members []etcdapi.Member) map[string]answer {
	var peerURLs []string
	for _, m := range members {
		peerURLs = append(peerURLs, m.PeerURLs...)
	}
	return c.ask(ctx, peerURLs)
}

func filter(members []etcdapi.Member, keep func(etcdapi.Member) bool) []etcdapi.Member {
	return slices.DeleteFunc(slices.Clone(members), func(m etcdapi.Member) bool { return !keep(m) })
}

func has(members []etcdapi.Member, id etcdapi.ID) bool {
	return slices.ContainsFunc(members, func(m etcdapi.Member) bool { return m.ID == id })
}

func listOf(names []string) string { return strings.Join(names, ", ") }
