package sets_test

import (
	"testing"

	"kmaster/internal/base/sets"
	"kmaster/test/must"
)

func TestUnionIsSortedAndWithoutKeepsTheOrder(t *testing.T) {
	items := []string{"c", "a", "b", "a"}
	must.EqualItems(t, "the union", sets.Union(items, []string{"d", "b"}), []string{"a", "b", "c", "d"})
	must.EqualItems(t, "the rest", sets.Without(items, "a", "z"), []string{"c", "b"})
	must.EqualItems(t, "the argument", items, []string{"c", "a", "b", "a"})
}
