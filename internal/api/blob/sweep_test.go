package blob

import (
	"io"
	"strings"
	"testing"
)

func TestWhatOutlivesSweeps(t *testing.T) {
	s, err := Open(t.TempDir(), Durable)
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{"used", "asked", "stored", "idle"}
	put := func(text string) {
		if _, err := s.Put([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	sweep := func(rounds int, want string) {
		t.Helper()
		for range rounds {
			if _, err := s.Sweep(map[string]bool{Sum([]byte("used")): true}); err != nil {
				t.Fatal(err)
			}
		}
		var left []string
		for _, text := range texts {
			if s.Intact(Sum([]byte(text))) {
				left = append(left, text)
			}
		}
		if got := strings.Join(left, " "); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	for _, text := range texts {
		put(text)
	}
	sweep(GraceSweeps, "used asked stored idle")
	s.Size(Sum([]byte("asked")))
	put("stored")
	sweep(1, "used asked stored")

	// However long the rest of an upload takes, what was said to be present is there when it ends.
	err = s.PutAll(func(func(string, io.Reader) error) error {
		sweep(3*GraceSweeps, "used asked stored")
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	sweep(1, "used asked stored")
	sweep(1, "used")
}
