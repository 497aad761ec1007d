package render

import (
	"context"
	"crypto/hmac"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// textFunctions are those that depend on their arguments alone.
func textFunctions() map[string]function {
	functions := map[string]function{
		"file.dirname":                 ofText("path", dirname),
		"file.basename":                ofText("path", func(name string) string { return name[strings.LastIndex(name, "/")+1:] }),
		"file.normpath":                ofText("path", path.Clean),
		"file.join":                    joinPaths,
		"hashutil.digest":              digestFunction(""),
		"hashutil.md5_digest":          digestFunction("md5"),
		"hashutil.sha256_digest":       digestFunction("sha256"),
		"hashutil.sha512_digest":       digestFunction("sha512"),
		"hashutil.hmac_compute":        hmacCompute,
		"hashutil.base64_b64encode":    ofText("instr", encodeBase64),
		"hashutil.base64_encodestring": ofText("instr", encodeBase64Lines),
		"hashutil.base64_b64decode":    decodeBase64,
		"hashutil.base64_decodestring": decodeBase64,
		"slsutil.boolstr":              boolText,
		"slsutil.serialize":            serialize,
		"slsutil.deserialize":          deserialize,
		"test.arg":                     echoArguments,
		"test.echo":                    ofText("text", strings.Clone),
		"test.ping":                    constant(true),
		"test.true":                    constant(true),
		"test.false":                   constant(false),
		"test.exception":               raise,
	}
	for _, level := range []string{"trace", "debug", "info", "warning", "error", "critical", "exception"} {
		functions["log."+level] = constant(true)
	}
	return functions
}

func constant(v value.Value) function {
	return func(context.Context, jinja.Args) (value.Value, error) { return v, nil }
}

func ofText(parameter string, f func(string) string) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		var text string
		err := args.Unpack(parameter, &text)
		return f(text), err
	}
}

func echoArguments(_ context.Context, args jinja.Args) (value.Value, error) {
	return value.NewDict("args", value.Tuple(slices.Clone(args.Positional)), "kwargs", args.Keywords.Copy()), nil
}

func raise(_ context.Context, args jinja.Args) (value.Value, error) {
	message := "Test Exception"
	if err := args.Unpack("message?", &message); err != nil {
		return nil, err
	}
	return nil, errors.New(message)
}

// dirname is Python's, which unlike path.Dir neither cleans the path nor gives a dot.
func dirname(name string) string {
	dir, _ := path.Split(name)
	if trimmed := strings.TrimRight(dir, "/"); trimmed != "" {
		return trimmed
	}
	return dir
}

func joinPaths(ctx context.Context, args jinja.Args) (value.Value, error) {
	var parts []value.Value
	err := args.Unpack("*", &parts)
	joined := ""
	for _, item := range parts {
		budget.From(ctx).Check()
		switch part, ok := value.AsString(item); {
		case !ok:
			return nil, fmt.Errorf("a part of a path must be a string, not %s", value.TypeName(item))
		case strings.HasPrefix(part, "/"):
			joined = part
		case joined == "" || strings.HasSuffix(joined, "/"):
			joined += part
		default:
			joined += "/" + part
		}
		value.CheckText(len(joined))
	}
	return joined, err
}

// digestFunction hashes with the given algorithm or, with none, with the one that the call names.
func digestFunction(algorithm string) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		text, checksum := "", algorithm
		parameters := []any{"instr", &text}
		if algorithm == "" {
			checksum, parameters = "md5", append(parameters, "checksum?", &checksum)
		}
		err := args.Unpack(parameters...)
		switch checksum {
		case "md5":
			return fmt.Sprintf("%x", md5.Sum([]byte(text))), err
		case "sha256":
			return fmt.Sprintf("%x", sha256.Sum256([]byte(text))), err
		case "sha512":
			return fmt.Sprintf("%x", sha512.Sum512([]byte(text))), err
		}
		return nil, fmt.Errorf("the checksum %q is not supported; use md5, sha256 or sha512", checksum)
	}
}

func hmacCompute(_ context.Context, args jinja.Args) (value.Value, error) {
	var text, key string
	err := args.Unpack("string", &text, "shared_secret", &key)
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)), err
}

func encodeBase64(text string) string {
	value.CheckText(base64.StdEncoding.EncodedLen(len(text)))
	return base64.StdEncoding.EncodeToString([]byte(text))
}

func encodeBase64Lines(text string) string {
	const lineLength = 76
	var lines strings.Builder
	for rest := encodeBase64(text); rest != ""; rest = rest[min(lineLength, len(rest)):] {
		lines.WriteString(rest[:min(lineLength, len(rest))] + "\n")
	}
	return lines.String()
}

func decodeBase64(_ context.Context, args jinja.Args) (value.Value, error) {
	var text string
	if err := args.Unpack("instr", &text); err != nil {
		return nil, err
	}
	data, err := base64.StdEncoding.DecodeString(text)
	return string(data), err
}

func boolText(_ context.Context, args jinja.Args) (value.Value, error) {
	var condition bool
	var yes, no value.Value = "true", "false"
	err := args.Unpack("value", &condition, "true?", &yes, "false?", &no)
	if condition {
		return yes, err
	}
	return no, err
}

func serialize(_ context.Context, args jinja.Args) (value.Value, error) {
	var format string
	var data value.Value
	var options jinja.Args
	if err := args.Unpack("serializer", &format, "obj", &data, "**", &options.Keywords); err != nil {
		return nil, err
	}
	switch format {
	case "json":
		opts := codec.JSONOptions{}
		if err := options.Unpack("indent?", &opts.Indent, "sort_keys?", &opts.SortKeys, "ensure_ascii?", &opts.ASCII); err != nil {
			return nil, err
		}
		return codec.JSON(data, opts)
	case "yaml":
		return serializeYAML(data, options)
	}
	return nil, unknownSerializer(format)
}

func deserialize(ctx context.Context, args jinja.Args) (value.Value, error) {
	var format, text string
	if err := args.Unpack("serializer", &format, "stream_or_string", &text); err != nil {
		return nil, err
	}
	switch format {
	case "json":
		return codec.ParseJSONWithin(budget.From(ctx), "", []byte(text))
	case "yaml":
		node, err := codec.ParseYAML("", []byte(text), codec.ParseOptions{Sensitive: true, Meter: budget.From(ctx)})
		return node.Value, err
	}
	return nil, unknownSerializer(format)
}

func unknownSerializer(format string) error {
	return fmt.Errorf("the serializer %q is not supported; use yaml or json", format)
}

func serializeYAML(data value.Value, options jinja.Args) (value.Value, error) {
	var flow value.Value
	var unicode bool
	if err := options.Unpack("default_flow_style?", &flow, "allow_unicode?", &unicode); err != nil {
		return nil, err
	}
	text, err := codec.YAML(data, codec.YAMLOptions{Flow: value.Truth(flow), FlowLeaves: flow == nil, SortKeys: true, ASCII: !unicode})
	return strings.TrimSuffix(strings.TrimSuffix(text, "\n...\n"), "\n"), err
}
