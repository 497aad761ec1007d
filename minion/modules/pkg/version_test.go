package pkg

import (
	"cmp"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDebianVersionsAreOrdered(t *testing.T) {
	ascending := strings.Fields(`0.9 1.0~~ 1.0~rc1 1.0 1.0-1~bpo1 1.0-1 1.0-1+b1 1.0-2 1.0-10 1.0A 1.0a 1.0+dfsg 1.0-1-1 1.0.1
		1.9 1.10 99999999999999999999998 99999999999999999999999 1:0.1 2:0 10:0`)
	for i, a := range ascending {
		for j, b := range ascending {
			if got := (apt{}).compare(a, b); got != cmp.Compare(i, j) {
				t.Errorf("compare(%s, %s) = %d", a, b, got)
			}
		}
	}
	if got := (apt{}).compare("0:1.01-0", "1.1"); got != 0 {
		t.Errorf("two spellings of one version compare as %d", got)
	}
}

func TestTheOrderOfVersionsIsConsistent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	version := func() string {
		text := make([]byte, random.IntN(6))
		for i := range text {
			text[i] = "0019a~+.-:"[random.IntN(10)]
		}
		return string(text)
	}
	compare := apt{}.compare
	for range 20000 {
		a, b, c := version(), version(), version()
		if compare(a, b) != -compare(b, a) || (compare(a, b) <= 0 && compare(b, c) <= 0 && compare(a, c) > 0) {
			t.Fatalf("no order among %q, %q and %q", a, b, c)
		}
	}
}

func TestConstraintsPickAVersion(t *testing.T) {
	available := offer{candidate: "1:1.10-1", versions: []string{"1:2.0-1", "1:1.10-1", "1:1.9.2-1", "1:1.9.10-1"}}
	for text, want := range map[string]string{
		"": "1:1.10-1", "Latest": "1:1.10-1", ">=1": "1:1.10-1", "1.9.*": "1:1.9.10-1", " 1.9.2-1 ": "1:1.9.2-1", "==1:2.0-1": "1:2.0-1",
		"> 1.9, < 1.9.10": "1:1.9.2-1", "!=1.10*": "1:2.0-1", "2:2.0-1": "", "2.0": "", "<1": "",
	} {
		c, err := parseConstraint(text, nil, apt{}.compare)
		if got := c.pick(available); got != want || err != nil {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"-1", "1 2", ">=", ">1.*", "1,", "1;ls", "=>1"} {
		if _, err := parseConstraint(text, nil, apt{}.compare); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestAllowUpdatesAcceptsOnlyNewerVersions(t *testing.T) {
	c, err := parseConstraint("1.9.*", nil, apt{}.compare)
	if newer := c.orNewer(); err != nil || !newer.allows("2.0") || !newer.allows("1.9.0") || newer.allows("1.8") || c.allows("2.0") {
		t.Errorf("got %+v, %v", newer, err)
	}
}
