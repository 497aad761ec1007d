package mysql

import "testing"

func TestStoredHashesAreVerified(t *testing.T) {
	for _, c := range []struct{ plugin, password, stored string }{
		{nativePlugin, "password", "*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19"},
		{"ed25519", "secret", "ZIgUREUg5PVgQ6LskhXmO+eZLS0nC8be6HPjYWR4YJY"},
	} {
		verify := verifiers[c.plugin]
		if !verify(c.password, c.stored) || verify(c.password+"x", c.stored) || verify(c.password, "") || verify(c.password, c.stored[:len(c.stored)/2]) {
			t.Errorf("%s: %q", c.plugin, c.stored)
		}
	}
}

func TestTheDigestIsThatOfCrypt(t *testing.T) {
	if got := shaCrypt([]byte("Hello world!"), []byte("saltstring"), 5000); got != "5B8vYYiY.CVt1RlTTf8KbXBH3hsxY/GNooZaBBGWEc5" {
		t.Errorf("got %s", got)
	}
}
