package call

import (
	"encoding/json"
	"errors"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// answered is the result of a call that has returned a value, with the status that it has unless that says it failed.
func answered(status report.NodeStatus, answer value.Value, exitCode int) report.Node {
	data, err := encode(answer)
	if err != nil {
		return failure(fmt.Errorf("the answer cannot be reported: %w", err))
	}
	node := report.Node{Status: status, Return: data}
	if why := whyFailed(answer, exitCode); why != "" {
		node.Status, node.Errors = report.NodeFailed, diag.List{{Message: why}}
	}
	return node
}

func encode(answer value.Value) (json.RawMessage, error) {
	plain := value.MapScalars(answer, func(scalar value.Value) value.Value {
		if _, isSecret := scalar.(value.Secret); isSecret {
			return value.Masked
		}
		return scalar
	})
	text, err := codec.JSON(plain, codec.JSONOptions{Comma: ",", Colon: ":"})
	if err == nil && !json.Valid([]byte(text)) {
		err = errors.New("it has a number that is not finite")
	}
	return json.RawMessage(wire.Text(text)), err
}

// whyFailed is the rule of Salt's command line, by which an answer of False is no failure.
func whyFailed(answer value.Value, exitCode int) string {
	if exitCode != 0 {
		return fmt.Sprintf("exited with code %d", exitCode)
	}
	if mapping, ok := answer.(*value.Dict); ok {
		for _, key := range []string{"result", "success"} {
			if v, has := mapping.Lookup(key); has && !value.Truth(v) {
				return fmt.Sprintf("the answer's %q is not true", key)
			}
		}
	}
	return ""
}
