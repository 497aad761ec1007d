package peers_test

import (
	"errors"
	"testing"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server"
	"kmaster/server/cluster"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestAMasterThatWasRemovedWhileItWasAwayHaltsAtItsGreeting(t *testing.T) {
	leader, follower, away := mastertest.StartThree(t)
	must.Succeed(t, away.Close())
	mastertest.Soon(t, func() error {
		return leader.Store.ChangeMaster(&storepb.ChangeMaster{Id: away.Store.ID, Status: storepb.MemberStatus_MEMBER_STATUS_LEAVING})
	})
	must.Eventually(t, "it is removed", func() bool { return !leader.Store.IsMember(away.Store.ID) && !follower.Store.IsMember(away.Store.ID) })

	back := mastertest.Start(t, server.Config{DataDir: away.Dir})
	must.Eventually(t, "it halts", func() bool { return errors.Is(back.Store.Err(), cluster.ErrRemoved) })
}
