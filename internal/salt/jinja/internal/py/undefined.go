package py

import (
	"errors"
	"fmt"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// Undefined stands for something missing. It may be passed around, but any use of it is an error.
type Undefined struct {
	// Hint is the whole message, if set.
	Hint string
	// Owner is the type of the value that lacks Key. It is empty for a variable.
	Owner string
	Key   Value
	// Blank marks the result of an inline if without else, which is false, empty, and prints as nothing.
	Blank bool
}

// Missing returns the undefined value for a key that owner lacks.
func Missing(owner, key Value) *Undefined {
	if owner == nil {
		return &Undefined{Owner: "None", Key: key}
	}
	return &Undefined{Owner: value.TypeName(owner) + " object", Key: key}
}

// Err tells what is missing.
func (u *Undefined) Err() error {
	switch key := u.Key.(type) {
	case value.Secret:
		return u.missingMember(value.Masked, "'"+value.Masked+"'")
	case string, value.Markup:
		if u.Owner == "" {
			return diag.Errorf(diag.Undefined, "", "'%s' is undefined", key)
		}
		return u.missingMember(value.Str(key), value.Repr(key))
	}
	if u.Hint != "" {
		return errors.New(u.Hint)
	}
	return fmt.Errorf("%s has no element %s", u.Owner, value.Repr(u.Key))
}

func (u *Undefined) missingMember(name, quoted string) error {
	kind, owner := diag.MissingMember, strings.TrimSuffix(u.Owner, " object")
	if owner == "dict" {
		kind = diag.Undefined
	}
	return diag.Errorf(kind, owner+" "+name, "'%s' has no attribute %s", u.Owner, quoted)
}

// use raises the error of any undefined value but a blank one.
func (u *Undefined) use() {
	if !u.Blank {
		Check(u.Err())
	}
}

// TypeName implements value.Strict.
func (*Undefined) TypeName() string { return "Undefined" }

// Repr implements value.Strict.
func (*Undefined) Repr() string { return "Undefined" }

// Str implements value.Strict.
func (u *Undefined) Str() string {
	u.use()
	return ""
}

// Truth implements value.Strict.
func (u *Undefined) Truth() bool {
	u.use()
	return false
}

// Equal implements value.Strict.
func (u *Undefined) Equal(other Value) bool {
	u.use()
	second, ok := other.(*Undefined)
	if ok {
		second.use()
	}
	return ok
}

// IsUndefined reports whether v is undefined.
func IsUndefined(v Value) bool {
	_, undefined := v.(*Undefined)
	return undefined
}

// Defined raises the error of the first undefined value, if there is one.
func Defined(values ...Value) {
	for _, v := range values {
		if u, ok := v.(*Undefined); ok {
			Check(u.Err())
		}
	}
}
