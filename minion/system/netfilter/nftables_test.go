package netfilter

import (
	"regexp"
	"strings"
	"testing"
)

const ruleset = `table inet f { # handle 1
	comment "hi"
	set s { # handle 3
		type ipv4_addr
		elements = { 1.1.1.1, 2.2.2.2,
			     3.3.3.3 }
	}
	chain i { # handle 2
		comment "c"
		type filter hook input priority filter + 5; policy drop;
		tcp dport 22 accept # handle 5
		ip saddr @s jump {
			tcp dport 1 drop
		} # handle 9
		xt match "recent" drop # handle 11
	}
}
`

func TestAListingOfNFTIsWrittenAsItWasRead(t *testing.T) {
	want := regexp.MustCompile(` # handle \d+`).ReplaceAllString(ruleset, "")
	for _, text := range []string{ruleset, "\ufeff" + strings.ReplaceAll(want, "\n", "\r\n")} {
		if got := Format(Parse(NFT, text)); got != want {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestOnlyWhatDiffersIsSentToNFT(t *testing.T) {
	from := Parse(NFT, ruleset)[0]
	to := from.Clone()
	c := to.Chain("i")
	c.Policy, c.Rules = "accept", []Rule{{Text: "counter"}, c.Rules[1], {Text: "drop"}}
	const want = `delete rule inet f i handle 5
delete rule inet f i handle 11
insert rule inet f i position 9 counter
add rule inet f i drop
add chain inet f i { policy accept; }
`
	if got := nftScript(from, to); got != want {
		t.Errorf("got\n%s", got)
	}
	if Between(from, to).CheckRevertible() == nil {
		t.Error("a rule that nft cannot load passes for one that can be put back")
	}
}
