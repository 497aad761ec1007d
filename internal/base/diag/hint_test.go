package diag

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestAHintLastsThroughWrappingAndIsSentInTheMessage(t *testing.T) {
	const hint = Hint(`did you mean "web"?`)
	err := Errorf(MissingSLS, "wbe", "no SLS%s", hint)
	pos := Pos{"a.sls", 2}
	for _, problem := range []Problem{
		At(pos, "here, no SLS%s", hint),
		At(pos, "here, %w", err),
		At(pos, "here, %v", err),
		At(pos, "%w", fmt.Errorf("here, %w", err)),
		From(fmt.Errorf("here, %w", err))[0],
		From(Errorf(Other, "", "here, %v", List{At(Pos{}, "%w", err)}))[0],
	} {
		if cause, got := problem.Split(); cause != "here, no SLS" || got != hint {
			t.Errorf("%q splits into %q and %q", problem.Message, cause, string(got))
		}
	}
	encoded, _ := json.Marshal(At(pos, "%w", err))
	if string(encoded) != `{"file":"a.sls","line":2,"message":"no SLS; did you mean \"web\"?"}` {
		t.Errorf("the JSON is %s", encoded)
	}
}

func TestWordingAloneIsNoHint(t *testing.T) {
	const text = "a template said; did you mean this?"
	if cause, hint := At(Pos{}, "%s%s", text, Hint("")).Split(); cause != text || hint != "" {
		t.Errorf("it splits into %q and %q", cause, string(hint))
	}
}

func TestAHintRevealsNothingThatWasMasked(t *testing.T) {
	mask := strings.NewReplacer("hunter2", "***").Replace
	problem := At(Pos{}, "no hunter2%s", Hint("add hunter2"))
	if cause, hint := problem.Masked(mask).Split(); cause != "no ***" || hint != "add ***" {
		t.Errorf("masked, it splits into %q and %q", cause, string(hint))
	}
	problem.Message = mask(problem.Message)
	if cause, hint := problem.Split(); cause != "no ***; add ***" || hint != "" {
		t.Errorf("with only its message masked, it splits into %q and %q", cause, string(hint))
	}
}
