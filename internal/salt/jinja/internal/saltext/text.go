package saltext

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
)

var textFilters = py.Table{
	"skip":                      py.OfValue(func(py.Value) string { return "" }),
	"quote":                     shellQuote,
	"to_bool":                   py.OfValue(toBool),
	"to_num":                    toNumber,
	"str_to_num":                toNumber,
	"to_bytes":                  py.Encode,
	"is_hex":                    py.OfValue(func(v py.Value) bool { return py.IsString(v) && hexNumber.MatchString(value.Str(v)) }),
	"contains_whitespace":       py.OfText(func(text string) bool { return strings.ContainsFunc(text, py.IsSpace) }),
	"to_snake_case":             py.OfText(snakeCase),
	"to_camelcase":              camelCase,
	"human_to_bytes":            humanToBytes,
	"path_join":                 joinPaths,
	"regex_escape":              py.OfText(re.Escape),
	"regex_search":              groupsOf((*re.Regexp).Search),
	"regex_match":               groupsOf((*re.Regexp).Match),
	"regex_replace":             regexReplace,
	"check_whitelist_blacklist": checkLists,
	"strftime":                  formatDate,
	"date_format":               formatDate,
	"method_call":               callMethod,
}

var (
	hexNumber = regexp.MustCompile(`^\s*[-+]?(?:0[xX]_?)?[[:xdigit:]](?:_?[[:xdigit:]])*\s*$`)
	humanSize = regexp.MustCompile(`^([0-9.]*)\s*(.*)$`)
	sizeUnit  = regexp.MustCompile(`^(?:b|[kmgtpezy](?:i?b)?)$`)
)

func shellQuote(c py.Call, v py.Value) py.Value {
	c.Bind()
	if !value.Truth(v) {
		return "''"
	}
	text := c.Text(v)
	value.CheckText(len(text) + strings.Count(text, "'")*len(`"'"'`)) // before it is made
	if quoted := shellquote.Quote(text); quoted != text {
		return quoted
	}
	return v
}

func toBool(v py.Value) bool {
	if text, ok := value.AsString(v); ok {
		return slices.Contains([]string{"yes", "1", "true"}, strings.ToLower(text))
	}
	if n, ok := value.AsInt(v); ok {
		return n > 0
	}
	return !hashableKind(v) && py.Len(v) > 0
}

func toNumber(c py.Call, v py.Value) py.Value {
	c.Bind()
	if n, ok := value.AsInt(v); ok {
		return n
	}
	if f, ok := v.(float64); ok {
		return py.Truncate(f)
	}
	if n, ok := py.ParseInt(c.Text(v), 10); ok {
		return n
	}
	if f, ok := py.ParseFloat(c.Text(v)); ok {
		return f
	}
	return v
}

func snakeCase(text string) string {
	var out strings.Builder
	chars := []rune(text)
	for i, c := range chars {
		if i > 0 && unicode.IsUpper(c) && (unicode.IsLower(chars[i-1]) || i+1 < len(chars) && unicode.IsLower(chars[i+1])) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(c))
	}
	return out.String()
}

func camelCase(c py.Call, v py.Value) py.Value {
	var capitalize bool
	c.Bind("uppercamel?", &capitalize)
	var out strings.Builder
	for word := range strings.SplitSeq(c.Text(v), "_") {
		if capitalize {
			word = py.Capitalize(word)
		}
		out.WriteString(word)
		capitalize = true
	}
	return out.String()
}

func humanToBytes(c py.Call, v py.Value) py.Value {
	unit, metric := "B", false
	c.Bind("default_unit?", &unit, "handle_metric?", &metric)
	parts := humanSize.FindStringSubmatch(strings.TrimSpace(py.Str(v)))
	if parts == nil {
		return 0
	}
	if parts[2] != "" {
		unit = parts[2]
	}
	amount, ok := py.ParseFloat(parts[1])
	if unit = strings.ToLower(unit); !ok || !sizeUnit.MatchString(unit) {
		return 0
	}
	base, power := 1024, strings.IndexByte("bkmgtpezy", unit[0])
	if metric && len(unit) == 2 {
		base = 1000
	}
	if whole, ok := py.ParseInt(parts[1], 10); ok {
		return py.Binary("*", whole, py.Binary("**", base, power))
	}
	return py.Truncate(amount * math.Pow(float64(base), float64(power)))
}

func joinPaths(c py.Call, v py.Value) py.Value {
	var others []py.Value
	c.Bind("*", &others, "use_posixpath?", new(bool))
	return path.Clean(py.Join(append([]py.Value{v}, others...), "/", func(part py.Value) string { return path.Clean(c.Text(part)) }))
}

// bindPattern binds the pattern, the given parameters, and the two flags of Salt's regex filters.
func bindPattern(c py.Call, between ...any) *re.Regexp {
	var pattern string
	var ignoreCase, multiline bool
	c.Bind(slices.Concat([]any{"rgx", &pattern}, between, []any{"ignorecase?", &ignoreCase, "multiline?", &multiline})...)
	var flags re.Flags
	if ignoreCase {
		flags |= re.IgnoreCase
	}
	if multiline {
		flags |= re.Multiline
	}
	c.Engine.Meter().Spend(len(pattern) * re.PatternCost)
	return py.Must(re.Compile(pattern, flags))
}

func matches(c py.Call, v py.Value) py.Value { return py.Must(bindPattern(c).Match(c.Text(v))) != nil }

func groupsOf(find func(*re.Regexp, string) (*re.Match, error)) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		match := py.Must(find(bindPattern(c), c.Text(v)))
		if match == nil {
			return nil
		}
		groups := make(value.Tuple, match.Groups())
		for i := range groups {
			if text, ok := match.Group(i + 1); ok {
				groups[i] = text
			}
		}
		return groups
	}
}

func regexReplace(c py.Call, v py.Value) py.Value {
	var replacement string
	pattern := bindPattern(c, "val", &replacement)
	text, _, err := pattern.SubWithin(c.Engine.Meter(), c.Text(v), replacement, 0)
	return py.Must(text, err)
}

func checkLists(c py.Call, v py.Value) py.Value {
	var allowed, denied py.Value
	c.Bind("whitelist?", &allowed, "blacklist?", &denied)
	listed := func(patterns py.Value) bool {
		if py.IsString(patterns) {
			patterns = value.Tuple{patterns}
		}
		return slices.ContainsFunc(py.Items(patterns), func(pattern py.Value) bool {
			meter := c.Engine.Meter()
			c.Engine.Step()
			if fnmatch.MatchWhile(meter.Check, c.Text(pattern), c.Text(v)) {
				return true
			}
			defer meter.Rewind(meter.Mark())
			meter.Spend(len(c.Text(pattern)) * re.PatternCost)
			// Each entry is tried both ways, so one that is only a glob is no error.
			re, err := re.Compile(c.Text(pattern)+`\Z`, 0)
			return err == nil && py.Must(re.Match(c.Text(v))) != nil
		})
	}
	return (!value.Truth(denied) || !listed(denied)) && (!value.Truth(allowed) || listed(allowed))
}

func callMethod(c py.Call, v py.Value) py.Value {
	var name string
	var args py.Args
	c.Bind("f_name", &name, "*", &args.Positional, "**", &args.Keywords)
	if method, ok := py.OwnAttr(v, name); ok {
		return c.Engine.Invoke(method, args)
	}
	return nil
}
