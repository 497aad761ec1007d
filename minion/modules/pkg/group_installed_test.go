package pkg

import (
	"reflect"
	"testing"
)

func TestGroupsAreReadInBothForms(t *testing.T) {
	want := group{exists: true, mandatory: []string{"a", "b"}, usual: []string{"c"}}
	for _, text := range []string{
		"Group: Core\n Description: x: y\n Mandatory Packages:\n   a\n   b\n Default Packages:\n   c\n Optional Packages:\n   d\n",
		"Id                   : core\nMandatory packages   : a\n                     : b\nDefault packages     : c\nOptional packages    : d\n",
	} {
		if got := parseGroup(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}
