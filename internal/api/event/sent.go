package event

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/value"
)

// The limits of an event that a node sends, in bytes.
const (
	MaxTag  = 512
	MaxData = 32 << 10
)

// CheckTag refuses a tag with which a node could pass for the masters or for another node.
func CheckTag(node, tag string) error {
	switch {
	case tag == "":
		return errors.New("an event needs a tag")
	case len(tag) > MaxTag:
		return fmt.Errorf("the tag is past the event tag limit of %d bytes", MaxTag)
	case !utf8.ValidString(tag) || strings.ContainsFunc(tag, func(r rune) bool { return !unicode.IsPrint(r) }):
		return fmt.Errorf("the tag %q has a character that cannot be printed", tag)
	case IsBuiltin(tag):
		prefix, _, _ := strings.Cut(tag, "/")
		return fmt.Errorf("only masters send events that begin with %s/: choose a tag such as %q", prefix, "myapp/"+tag)
	}
	return checkSaltTag(node, tag)
}

// checkSaltTag covers the tags in which Salt names a node.
func checkSaltTag(node, tag string) error {
	parts := strings.Split(tag, "/")
	if parts[0] != "salt" || len(parts) < 3 {
		return nil
	}
	named := node
	switch {
	case parts[1] == "minion" && strings.HasSuffix(tag, "/start"):
		return fmt.Errorf("only masters send the event %q", tag)
	case parts[1] == "minion", parts[1] == "beacon":
		named = parts[2]
	case parts[1] == "state_result" && len(parts) > 3:
		named = parts[3]
	case parts[1] == "job" && len(parts) > 4:
		named = parts[4]
	}
	if named != node {
		return fmt.Errorf("the tag %q names another node, and %s can send only under its own name", tag, node)
	}
	return nil
}

// CheckSent refuses an event that a node may not send.
func CheckSent(node, tag, data string) error {
	if err := CheckTag(node, tag); err != nil {
		return err
	}
	if len(data) > MaxData {
		return fmt.Errorf("the data is past the event data limit of %d KiB", MaxData>>10)
	}
	parsed, err := codec.ParseJSON("data", []byte(data))
	if _, isObject := parsed.(*value.Dict); err != nil || !isObject || !json.Valid([]byte(data)) {
		return errors.New("an event's data must be a mapping that JSON can hold")
	}
	return nil
}
