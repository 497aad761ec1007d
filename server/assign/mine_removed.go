package assign

import (
	"time"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"

	"google.golang.org/protobuf/proto"
)

// removed answers nodefacts.RemovedFunction: for each ID, the enrolments that have ended, oldest first.
func (m *Mine) removed(job *storepb.Job, query mine.Query) ([]byte, error) {
	settings, _ := m.assigner.settings(revisionOf(job)) // a call may have no tree, and then has no nodegroups
	search, err := mine.NewSearch(query, settings.Groups)
	if err != nil {
		return nil, err
	}
	answer := value.NewDict()
	for _, node := range m.assigner.state.RemovedNodes() {
		selected, err := search.SelectsRemoved(nodefacts.Facts{ID: node.Id, Roles: node.Roles, Provider: node.Provider})
		if err != nil {
			return nil, err
		} else if !selected {
			continue
		}
		if !answer.Has(node.Id) {
			answer.Set(node.Id, value.NewList())
		}
		list := answer.Get(node.Id).(*value.List)
		list.Items = append(list.Items, value.NewDict("enrolment", node.Enrolment, "roles", value.Strings(node.Roles),
			"provider", node.Provider, "removed", node.Removed.AsTime().Format(time.RFC3339)))
	}
	encoded, err := wire.EncodeValue(answer)
	if err != nil {
		return nil, err
	}
	return proto.Marshal(encoded)
}
