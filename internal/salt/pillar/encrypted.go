package pillar

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/secret"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// Keys says what becomes of the encrypted values that a node's final pillar holds.
type Keys struct {
	// Decrypt opens one. Without it, each gets a stand-in.
	Decrypt func(secret.Ciphertext) (string, error)
	// Locked, with no Decrypt, makes it an error to read a stand-in, for a run that changes a real node.
	Locked bool
	// Trust, if set, makes it an error that the pillar holds a secret because of anything that the node has reported itself.
	Trust *Trust
	// BeforeSet, which may be nil, is shown the pillar as the tree gives it, and the --set values to come.
	BeforeSet func(pillar *value.Dict, set []string)
}

// opener turns the texts that hold ciphertexts into secrets.
type opener struct {
	Keys
	meter    *budget.Meter
	files    map[string]tree.File // those that this pillar was made from, by origin
	compiled *compiler
	path     []string
	problems diag.List
}

func (o *opener) noteFile(file tree.File) tree.File {
	o.files[file.Origin] = file
	return file
}

// isSecret reports whether v is a secret, or will be one once it is opened.
func isSecret(v value.Value) bool {
	_, marked := v.(value.Secret)
	text, _ := v.(string)
	return marked || secret.Holds(text)
}

// open changes lists and mappings in place.
func (o *opener) open(v value.Value) value.Value {
	o.meter.Check()
	if len(o.problems) >= maxProblems {
		return v
	}
	switch v := v.(type) {
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = o.open(item)
		}
	case *value.Dict:
		for key, item := range v.All() {
			name := value.Str(key)
			if secret.Holds(name) && len(o.problems) < maxProblems {
				o.problems = append(o.problems, diag.At(o.find(name), "a key cannot be an encrypted value").Of(diag.BadSecret, ""))
				continue
			}
			o.path = append(o.path, name)
			if opened, isSecret := o.open(item).(value.Secret); isSecret {
				v.Set(key, opened)
			}
			o.path = o.path[:len(o.path)-1]
		}
	case string, value.Secret:
		if text, _ := value.AsString(v); secret.Holds(text) {
			return o.openText(text)
		}
	}
	return v
}

func (o *opener) openText(text string) value.Secret {
	o.meter.Spend(len(text))
	key := strings.Join(o.path, ":")
	plain, fault := secret.Open(text, func(c secret.Ciphertext) (plain string, err error) {
		o.meter.Check()
		if o.Decrypt == nil {
			plain = c.StandIn()
		} else {
			plain, err = o.Decrypt(c)
		}
		o.meter.Spend(2 * len(plain)) // a PGP message may be compressed
		return plain, err
	})
	switch {
	case fault != nil:
		where := diag.Pos{}
		if fault.Written != "" {
			where = o.find(fault.Written)
		}
		o.problems = append(o.problems, diag.At(where, "the pillar key %s: %v", key, fault.Err).Of(diag.BadSecret, ""))
	case o.Decrypt == nil && o.Locked:
		return value.NewLocked(fmt.Sprintf("the pillar key %s is encrypted, and only a master can decrypt it; "+
			"apply through one, or give the value with --set %[1]s=VALUE", key))
	case o.Decrypt == nil:
		return value.NewStandIn(plain)
	}
	return value.NewSecret(plain)
}

// find returns where the first ciphertext of a text is written. One from --set has no place.
func (o *opener) find(text string) diag.Pos {
	wanted := secret.Find("", text)[0].Text
	for _, origin := range slices.Sorted(maps.Keys(o.files)) {
		source, _ := o.files[origin].Text() // one that cannot be read did not supply it
		for _, found := range secret.Find(origin, secret.Unarmor(source)) {
			if found.Text == wanted {
				return found.Pos
			}
		}
	}
	return diag.Pos{}
}
