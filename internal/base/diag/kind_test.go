package diag

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"
)

func TestAClassLastsThroughWrappingAndIsNotSent(t *testing.T) {
	want := Class{MissingSLS, "web"}
	err := fmt.Errorf("outer: %w", errors.Join(errors.New("first"), Errorf(MissingSLS, "web", "no %s", "file")))
	placed := At(Pos{"a.sls", 2}, "here, %w", err)
	for _, carrier := range []error{err, placed, List{placed}, From(err), fmt.Errorf("again: %w", placed)} {
		if got := ClassOf(carrier); got != want {
			t.Errorf("%v has the class %v, want %v", carrier, got, want)
		}
	}
	if got := From(err)[0].Message; got != "outer: first\nno file" {
		t.Errorf("the message is %q", got)
	}
	if encoded, _ := json.Marshal(placed); string(encoded) != `{"file":"a.sls","line":2,"message":"here, outer: first\nno file"}` {
		t.Errorf("the JSON is %s", encoded)
	}
}
