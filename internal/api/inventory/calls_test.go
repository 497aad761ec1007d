package inventory

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

func TestAHiddenCallHasNoWordOfItsArgumentsAndGivesItsAnswerBack(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		first, second := fmt.Sprint("q", random.Uint32()), fmt.Sprint("é", random.Uint32())
		gap := []string{"-", "/", "\n", `"`, "<", " word 0>"}[random.IntN(6)]
		args, kwargs := []value.Value{"x " + first, random.IntN(9)}, value.NewDict("z", nil, "a", value.NewList(second+gap+first))
		answer := value.NewDict(first, value.NewList("/home/"+second+gap+first, true), "uid", 7)
		recorded, err := codec.JSON(value.NewList(value.NewDict("fun", "user.info", "args", value.NewList(args...), "kwargs", kwargs, "return", answer)), codec.JSONOptions{})
		if err != nil {
			t.Fatal(err)
		}
		hidden := HideArguments(recorded)
		if strings.Contains(hidden, first) || strings.Contains(hidden, second[len("é"):]) || HideArguments(hidden) != hidden {
			t.Fatalf("%s became %s, and then %s", recorded, hidden, HideArguments(hidden))
		}
		parsed, err := codec.ParseJSON("calls", []byte(hidden))
		arguments, argumentsErr := ArgumentsOf("user.info", args, value.NewDict("a", kwargs.Get("a"), "z", nil))
		if err != nil || argumentsErr != nil {
			t.Fatal(hidden, err, argumentsErr)
		}
		entry := parsed.(*value.List).Items[0].(*value.Dict)
		if !value.Equal(entry.Get("args"), value.NewList(arguments.Hidden())) || !value.Equal(arguments.Restore(entry.Get("return")), answer) {
			t.Fatalf("%s does not answer %s", hidden, recorded)
		}
	}
}

func TestWhatIsNoCallIsLeftOut(t *testing.T) {
	for recorded, want := range map[string]string{
		"":                 "",
		"[{":               "",
		`{"fun": "a"}`:     "",
		`[1, {"args": 2}]`: "",
		`[{"fun": "file.readlink", "args": ["a"], "return": "<word 0>"}]`: "",
		`[{"fun": "a.b", "absent": true, "args": ["x"]}]`:                 `[{"fun": "a.b", "absent": true}]`,
		`[{"fun": "a.b", "return": 1, "more": "x"}]`:                      `[{"fun": "a.b", "args": [], "kwargs": {}, "return": 1}]`,
	} {
		if got := HideArguments(recorded); got != want {
			t.Errorf("%s: got %s, want %s", recorded, got, want)
		}
	}
}
