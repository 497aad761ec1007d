package mysql

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestShownGrantsAreReadWhateverTheirNamesHold(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"a", "`", "'", ".", "*", ",", "(", ")", " on ", " ON ", " TO ", " WITH GRANT OPTION", `\_`, "é"}
	name := func() (text string) {
		for range 1 + random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 500 {
		on, column := target{name(), name()}, name()
		want := held{{name: "CREATE VIEW"}: true, {"SELECT", strings.ToLower(column)}: true, {"SELECT", "z"}: true}
		line := "GRANT SELECT (" + identifier(column) + ", z), CREATE VIEW ON " + on.String() + " TO " + identifier(name()) + "@`%`"
		if random.IntN(2) == 0 {
			line, want[grantOption] = line+" WITH GRANT OPTION", true
		}
		if got := parseGrants([]string{line, "GRANT `role` TO `a`@`%`", "GRANT EXECUTE ON PROCEDURE `a`.`p` TO `a`@`%`"}); !reflect.DeepEqual(got, grants{on: want}) {
			t.Fatalf("%s\ngot %v", line, got)
		}
	}
}
