// Package etcd has the states that change the members of a cluster of etcd 3.5 or later, and take and restore its snapshots.
//
// A cluster starts with one member, and every other joins as a learner. etcd's lasting settings name no members, so it
// cannot start a cluster by itself: member_added writes those for one start, and member_promoted removes them.
package etcd

import (
	"time"

	"kmaster/minion/state"
)

// Definitions lists the etcd functions.
func Definitions() []state.Definition {
	client := connection{
		Endpoint: "https://127.0.0.1:2379",
		CA:       "/etc/kubernetes/pki/etcd-ca.crt", Cert: "/etc/kubernetes/pki/etcd-client.crt", Key: "/etc/kubernetes/pki/etcd-client.key",
	}
	data := dataFolders{Dir: "/var/lib/etcd/default"}
	own := ownMember{
		cluster:     cluster{connection: client, Wait: 4 * time.Minute},
		InitialFile: "/run/etcd-initial-cluster", ClusterIDFile: "/etc/kubernetes/etcd-cluster-id",
	}
	removal := cluster{connection: client, Wait: time.Minute}
	ofMembers := state.Traits{Kind: state.Elsewhere, Writing: state.NoText, ReadsOnlyCredentials: true, Shared: true}
	ofData := state.Traits{Kind: state.Acts, Writing: state.NoText, ReadsOnlyCredentials: true}
	definitions := []state.Definition{{
		Name: "etcd.member_added", Traits: ofMembers,
		Summary: "Prepares the start of a node that is no member yet: as a learner or, if no node has data, as the first member of a new cluster.",
		New:     func() state.Function { return &memberAdded{ownMember: own, dataFolders: data, Unit: "etcd"} },
	}, {
		Name: "etcd.member_promoted", Traits: ofMembers,
		Summary: "Has this node's running member vote, once it has caught up.",
		New:     func() state.Function { return &memberPromoted{own} },
	}, {
		Name: "etcd.member_absent", Traits: ofMembers,
		Summary: "Removes a member, after it has handed over the leadership. It refuses to remove the last one, or to lose the quorum.",
		New:     func() state.Function { return &memberAbsent{cluster: removal} },
	}, {
		Name: "etcd.members_pruned", Traits: ofMembers,
		Summary: "Removes each member that is not among the given ones, as etcd.member_absent does.",
		New:     func() state.Function { return &membersPruned{cluster: removal} },
	}, {
		Name: "etcd.snapshot", Traits: ofData,
		Summary: "Saves a snapshot of this node's member with etcdctl, verifies it, and then deletes the oldest ones.",
		New:     func() state.Function { return &snapshot{connection: client, Label: "manual", Keep: 5} },
	}, {
		Name: "etcd.restore_prepared", Traits: ofData,
		Summary: "Verifies a snapshot, and unpacks it beside the data as a cluster of one member. etcd may be running.",
		New:     func() state.Function { return &restorePrepared{dataFolders: data} },
	}, {
		Name: "etcd.data_moved_aside", Traits: ofData,
		Summary: "Renames the data of a member that has stopped, so that it has none. Nothing is deleted.",
		New:     func() state.Function { return &dataMovedAside{dataFolders: data} },
	}, {
		Name: "etcd.restored", Traits: ofData,
		Summary: "Makes what etcd.restore_prepared has unpacked the data of a member that has none.",
		New:     func() state.Function { return &restored{dataFolders: data} },
	}}
	for i := range definitions {
		definitions[i].Reach = state.FilesAndSystem // unlike System, it lets the offline commands find faults in the arguments
	}
	return definitions
}
