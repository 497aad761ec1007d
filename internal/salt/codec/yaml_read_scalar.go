package codec

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/salt/value"
)

// The numbers of YAML 1.1.
var (
	integerForm = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatForm   = regexp.MustCompile(`^(([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*)$`)
)

// YAMLScalar returns what text means when it is written without quotes. An integer past 64 bits stays text.
func YAMLScalar(text string) value.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	if strings.IndexByte("+-.0123456789", text[0]) < 0 {
		return text
	}
	if integerForm.MatchString(text) {
		if n, err := parseInteger(text); err == nil {
			return n
		}
	} else if floatForm.MatchString(text) {
		return parseFloat(text)
	}
	return text
}

func parseInteger(text string) (int, error) {
	text = strings.ReplaceAll(text, "_", "")
	head, sixties, _ := strings.Cut(text, ":")
	base := 0
	if head[0] == '0' && !strings.ContainsAny(head, "bx") {
		base = 10 // Salt drops leading zeros, though not after a sign
	}
	n, err := strconv.ParseInt(head, base, 64)
	if err != nil || sixties == "" {
		return int(n), err
	}
	for part := range strings.SplitSeq(sixties, ":") {
		if max(n, -n) >= math.MaxInt64/60 {
			return 0, strconv.ErrRange
		}
		digit, _ := strconv.ParseInt(part, 10, 64)
		if n < 0 {
			digit = -digit
		}
		n = n*60 + digit
	}
	return int(n), nil
}

func parseFloat(text string) float64 {
	digits, negative := strings.CutPrefix(strings.ReplaceAll(text, "_", ""), "-")
	sum := 0.0
	for part := range strings.SplitSeq(digits, ":") {
		f, _ := strconv.ParseFloat(part, 64) // out of range gives infinity, as in Python
		sum = sum*60 + f
	}
	if negative {
		return -sum
	}
	return sum
}

func (b *builder) scalar(n *yaml.Node) (value.Value, error) {
	switch {
	case n.Style&yaml.TaggedStyle != 0:
		return b.tagged(n.Tag, n.Value)
	case n.Style != 0, n.Tag == "!" && n.Value == "":
		return n.Value, nil
	case n.Value == "=" || n.Value == "<<":
		return nil, errors.New("this value has a special meaning in YAML; quote it")
	case b.Plain != nil:
		return b.Plain(n.Value, YAMLScalar(n.Value)), nil
	}
	return YAMLScalar(n.Value), nil
}

func (b *builder) tagged(tag, text string) (value.Value, error) {
	switch tag {
	case "!secret":
		if !b.Secrets {
			return nil, errors.New("!secret can only mark a value that a pillar file itself defines")
		}
		return value.NewSecret(text), nil
	case "!!str", "!!python/unicode", "!!timestamp":
		return text, nil
	case "!!null":
		return nil, nil
	case "!!binary":
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		return string(data), err
	case "!!float":
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return f, nil
		}
	case "!!int", "!!bool":
	default:
		return nil, errors.New("unknown YAML tag; quote a value that starts with an exclamation mark")
	}
	if v := YAMLScalar(text); "!!"+value.TypeName(v) == tag {
		return v, nil
	}
	return nil, fmt.Errorf("the value does not fit its tag %s", tag)
}
