package arguments_test

import (
	"errors"
	"slices"
	"testing"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
)

func TestDecodeReturnsEveryFault(t *testing.T) {
	var target struct {
		Name  string `arg:"name,required"`
		Count int    `arg:"count"`
		Flag  bool   `arg:"flag"`
		Text  string `arg:"text"`
	}
	rest, err := arguments.Decode(&target, value.NewDict("flag", "False", "other", 1, "count", "x", "text", 5))
	faults, _ := errors.AsType[arguments.Errors](err)
	var names []string
	for _, fault := range faults {
		names = append(names, fault.Name)
	}
	if !slices.Equal(names, []string{"flag", "count", "name"}) || target.Text != "5" || !rest.Has("other") {
		t.Fatalf("the faults are in %q, the text is %q and the rest %s", names, target.Text, value.Repr(rest))
	}
	if first, _ := errors.AsType[*arguments.Error](err); first != faults[0] || err.Error() != first.Error() {
		t.Errorf("the error is %q, which is not its first fault", err)
	}
}
