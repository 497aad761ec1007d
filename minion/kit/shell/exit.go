package shell

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

// Texts is an argument that Salt takes as a list, or as one text with commas.
type Texts []string

// UnmarshalValue implements state.Unmarshaler.
func (t *Texts) UnmarshalValue(v value.Value) (err error) {
	*t, err = arguments.Scalars(v)
	if _, isList := value.AsSequence(v); !isList && err == nil {
		*t = strings.Split((*t)[0], ",")
		for i, text := range *t {
			(*t)[i] = strings.TrimSpace(text)
		}
	}
	return err
}

func (t Texts) anyIn(output string) bool {
	return slices.ContainsFunc(t, func(text string) bool { return strings.Contains(output, text) })
}

// Codes is an argument that lists exit codes.
type Codes []int

// UnmarshalValue implements state.Unmarshaler.
func (c *Codes) UnmarshalValue(v value.Value) error {
	var texts Texts
	if err := texts.UnmarshalValue(v); err != nil {
		return err
	}
	for _, text := range texts {
		code, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil {
			return errors.New("want a list of whole numbers")
		}
		*c = append(*c, code)
	}
	return nil
}

// Has reports whether a code is listed.
func (c Codes) Has(code int) bool { return slices.Contains(c, code) }

type exitKey struct{}

// WatchExit returns a context in which a function such as cmd.run leaves its exit code, which its answer does not hold.
func WatchExit(ctx context.Context) (context.Context, *int) {
	code := new(int)
	return context.WithValue(ctx, exitKey{}, code), code
}

// NoteExit hands an exit code to the caller of WatchExit, if there is one.
func NoteExit(ctx context.Context, code int) {
	if watched, ok := ctx.Value(exitKey{}).(*int); ok {
		*watched = code
	}
}
