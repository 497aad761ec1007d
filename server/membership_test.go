package server_test

import (
	"testing"

	"kmaster/server"
	"kmaster/server/cluster"
	"kmaster/test/mastertest"
)

func TestALoneMasterComesBackAtAnotherAddress(t *testing.T) {
	first := mastertest.Start(t, server.Config{Advertise: "localhost:1"})
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	again := mastertest.Start(t, server.Config{DataDir: first.Dir})
	want := cluster.Master{ID: first.Store.ID, Address: again.Address(), Voter: true, Leader: true}
	if got := again.Store.Masters(); len(got) != 1 || got[0] != want {
		t.Errorf("the masters are %v, want %v", got, want)
	}
	mastertest.Grow(t, again)
}
