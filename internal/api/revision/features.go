package revision

import (
	"kmaster/internal/salt/top"
	pb "kmaster/proto/kmaster/v1"
)

// Mark records in a snapshot which of its settings an earlier master would misread, so that none gets it.
func Mark(snapshot *pb.Snapshot, settings top.Settings) {
	snapshot.SettingsBesideTop, snapshot.NewNodes, snapshot.PrivateKeys = settings.BesideSaltTop, settings.SetsNewNodes, settings.SetsPrivateKeys
	snapshot.OnNodeRemove = settings.OnNodeRemove.SLS != ""
	snapshot.KeySettings = settings.SetsKeySettings
	snapshot.PillarSettings = settings.Pillar.Given
	snapshot.Triggers = settings.SetsTriggers
}
