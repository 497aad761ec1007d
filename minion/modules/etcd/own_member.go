package etcd

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"kmaster/internal/base/durable"
	"kmaster/internal/base/shellquote"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// ownMember is the arguments of the states that are about this node's member.
type ownMember struct {
	Name string `arg:"name" doc:"This node's ID, which is its member's name."`
	cluster
	InitialFile   string `arg:"initial_file" doc:"An environment file of etcd's unit, which exists only for the member's first start."`
	ClusterIDFile string `arg:"cluster_id_file" doc:"Where the cluster's ID is kept. A node that has this file starts no new cluster."`
}

// joining is the key of the fact that an earlier state of a dry run adds this node's member.
type joining struct{}

// joined is that fact.
type joined struct{ asLearner bool }

func (o *ownMember) connect(env *state.Env) error {
	if _, err := files.Absolute("initial_file", o.InitialFile); err != nil {
		return err
	}
	if _, err := files.Absolute("cluster_id_file", o.ClusterIDFile); err != nil {
		return err
	}
	return o.cluster.connect(env, o.Name)
}

func (o *ownMember) peerURL() string { return o.peers[o.Name] }

func (o *ownMember) hasOwnURL(m etcdapi.Member) bool { return slices.Contains(m.PeerURLs, o.peerURL()) }

// ownEntry finds the member that has this node's name, or else its address.
func (o *ownMember) ownEntry(members []etcdapi.Member) (etcdapi.Member, bool) {
	found := append(filter(members, func(m etcdapi.Member) bool { return m.Name == o.Name }), filter(members, o.hasOwnURL)...)
	if len(found) == 0 {
		return etcdapi.Member{}, false
	}
	return found[0], true
}

// recordedID returns the ID of the cluster that this node was last in, or "".
func (o *ownMember) recordedID() (string, error) {
	data, err := os.ReadFile(o.ClusterIDFile)
	return strings.TrimSpace(string(data)), unlessMissing(err)
}

func (o *ownMember) recordID(id etcdapi.ID) error {
	return durable.WriteFile(o.ClusterIDFile, []byte(id.String()+"\n"), 0o600)
}

// writeInitial writes the settings for the first start. With no members, that starts a new cluster.
func (o *ownMember) writeInitial(members []etcdapi.Member) error {
	entries := []string{o.Name + "=" + o.peerURL()}
	for _, m := range filter(members, func(m etcdapi.Member) bool { return !o.hasOwnURL(m) }) {
		for _, peerURL := range m.PeerURLs {
			entries = append(entries, m.ID.String()+"="+peerURL) // etcd goes by the URLs, and not each member has a name
		}
	}
	text := "ETCD_INITIAL_CLUSTER=" + shellquote.Quote(strings.Join(entries, ",")) + "\n"
	if members == nil {
		// The token decides the cluster's ID, which keeps out the members of an earlier one at the same addresses.
		text += "ETCD_INITIAL_CLUSTER_STATE=new\nETCD_INITIAL_CLUSTER_TOKEN=" + rand.Text() + "\n"
	} else {
		text += "ETCD_INITIAL_CLUSTER_STATE=existing\n"
	}
	return durable.WriteFile(o.InitialFile, []byte(text), 0o600)
}

func (o *ownMember) removeInitial() error { return unlessMissing(os.Remove(o.InitialFile)) }

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
