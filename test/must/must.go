// Package must has the assertions that tests share. Each ends its test.
package must

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"
)

// Get returns a call's value, and panics at its error.
func Get[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Succeed fails the test at any error.
func Succeed(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// FailWith wants an error that holds a text.
func FailWith(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got the error %v, want one with %q", err, text)
	}
}

// Equal compares two values.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

// EqualItems compares two slices. Nil equals empty.
func EqualItems[T comparable](t testing.TB, what string, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// Patience bounds every wait. It is generous, since it is only used up by a test that fails.
const Patience = 60 * time.Second

// Eventually waits until holds returns true, and fails the test if it never does.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !poll(Patience, holds) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// EventuallySucceed repeats try until it succeeds, and fails the test with its last error if it never does. It has
// twice the patience, for machines that boot and services that start.
func EventuallySucceed(t testing.TB, what string, try func() error) {
	t.Helper()
	var err error
	if !poll(2*Patience, func() bool { err = try(); return err == nil }) {
		t.Fatalf("gave up waiting until %s: %v", what, err)
	}
}

func poll(limit time.Duration, holds func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := 5 * time.Millisecond; !holds(); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
