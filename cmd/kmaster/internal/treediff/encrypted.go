package treediff

import (
	"fmt"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// warnOfEncrypted names each encrypted value that differs. Templates saw only stand-ins, so one that tests or
// measures the value may have shown no change.
func (d *differ) warnOfEncrypted(path string, before, after value.Value) {
	switch after := after.(type) {
	case *value.Dict:
		old, _ := before.(*value.Dict)
		for key, item := range after.All() {
			d.warnOfEncrypted(path+":"+value.Str(key), old.Get(key), item)
		}
	case *value.List:
		old, _ := value.AsSequence(before)
		for i, item := range after.Items[:min(len(old), len(after.Items))] {
			d.warnOfEncrypted(fmt.Sprint(path, ":", i), old[i], item)
		}
	case value.Secret:
		if after.IsStandIn() && before != nil && !slices.Equal(value.SecretTexts(before), value.SecretTexts(after)) {
			d.warn(Head, diag.Problem{}, "the encrypted value of the pillar key "+path[1:]+" changed")
		}
	}
}
