package api_test

import (
	"bytes"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestASymmetricKeyKeepsItsTypeAndItsRetiredVersions(t *testing.T) {
	const top = "shared_keys: {data: {target: 'role:master', type: symmetric}}\nbase: {'*': []}\n"
	f := mastertest.New(t)
	m, w := join(f, "m1", "master").begin(top, false), join(f, "w", "node").begin(top, false)
	fetch := func(b *busy, symmetric bool) ([]*pb.SymmetricVersion, error) {
		response, err := b.FetchSharedKey(f.Ctx, &pb.FetchSharedKeyRequest{Job: b.job, Name: "data", Symmetric: symmetric})
		return response.GetVersions(), err
	}
	_, err := fetch(w, true)
	must.FailWith(t, err, "which w does not match")
	_, err = fetch(m, false)
	must.FailWith(t, err, "this needs a key pair")
	first := must.Get(fetch(m, true))[0].Secret
	for _, b := range []*busy{m, w} {
		b.end(&pb.Upkeep{Keys: &pb.HeldKeys{}})
	}

	admin := f.Client()
	id := must.Get(admin.RotateKeys(f.Ctx, client.KeySelection{Names: []string{"data"}}, "")).ID
	must.Eventually(t, "the rotation has ended", func() bool { return must.Get(admin.Rotation(f.Ctx, id)).Finished != nil })
	told, versions := m.begin(top, false).assignment.Entitlements.SharedKeys["data"].Versions, must.Get(fetch(m, true))
	if len(versions) != 2 || versions[0].Number != 2 || !versions[1].Retired || !bytes.Equal(versions[1].Secret, first) || len(first) != pki.SymmetricKeySize {
		t.Fatalf("got %v", told)
	}
	for i, version := range told {
		if version.Secret != nil || !bytes.Equal(version.Fingerprint, pki.SymmetricFingerprint(versions[i].Secret)) {
			t.Errorf("the assignment has the secret of version %d, or a wrong fingerprint", version.Number)
		}
	}
	m.end(nil)

	_, err = fetch(m.begin(strings.Replace(top, "symmetric", "ecdsa", 1), false), false)
	must.FailWith(t, err, "was made with another type")
}
