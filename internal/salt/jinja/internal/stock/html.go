package stock

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var htmlFilters = py.Table{
	"escape":      py.OfValue(py.Escape),
	"e":           py.OfValue(py.Escape),
	"forceescape": py.OfValue(func(v py.Value) py.Value { return py.Escape(py.Str(v)) }),
	"safe":        py.OfValue(func(v py.Value) py.Value { return value.Markup(py.Str(v)) }),
	"striptags":   py.OfValue(stripTags),
	"urlencode":   py.OfValue(urlEncode),
	"urlize":      urlize,
	"xmlattr":     xmlAttributes,
}

var (
	htmlComment = regexp.MustCompile(`(?s)<!--.*?-->`)
	htmlTag     = regexp.MustCompile(`<[^>]*>`)
	word        = regexp.MustCompile(`\S+`)
	punctuated  = regexp.MustCompile(`^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$`)
	email       = regexp.MustCompile(`^\S+@\w[\w.-]*\.\w+$`)
)

// webAddress is compiled on first use: its counted repeats would slow the start of every program.
var webAddress = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:(?:https?://|www\.)(?:[\w%-]+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})` +
		`|(?:[\w%-]{2,63}\.)+(?:com|net|int|edu|gov|org|info|mil)` +
		`|https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\]))(?::\d{1,5})?(?:[/?#]\S*)?$`)
})

func stripTags(v py.Value) string {
	text := htmlTag.ReplaceAllString(htmlComment.ReplaceAllString(py.Str(v), ""), "")
	return html.UnescapeString(strings.Join(strings.FieldsFunc(text, py.IsSpace), " "))
}

func urlEncode(v py.Value) string {
	if py.IsString(v) || !py.Iterable(v) {
		return strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(py.Str(v)))
	}
	if dict, ok := v.(*value.Dict); ok {
		v = value.Tuple(dict.Pairs())
	}
	return py.Join(py.Items(v), "&", func(pair py.Value) string {
		return py.Join(py.Unpack(pair, 2), "=", func(part py.Value) string { return url.QueryEscape(py.Str(part)) })
	})
}

// markIfEscaping returns HTML as markup under autoescape, and as plain text otherwise.
func markIfEscaping(c py.Call, text string) py.Value {
	if c.Engine.Autoescape() {
		return value.Markup(text)
	}
	return text
}

func xmlAttributes(c py.Call, v py.Value) py.Value {
	leadingSpace := true
	c.Bind("autospace?", &leadingSpace)
	var out py.Builder
	for key, item := range c.Dict(v).All() {
		if item == nil || py.IsUndefined(item) {
			continue
		}
		if strings.ContainsAny(c.Text(key), " \t\n\r\f\v/>=") {
			py.Raise("xmlattr: invalid character in the attribute name '%s'", key)
		}
		out.Add(" ", string(py.Escape(key)), `="`, string(py.Escape(item)), `"`)
	}
	if leadingSpace {
		return markIfEscaping(c, out.String())
	}
	return markIfEscaping(c, strings.TrimPrefix(out.String(), " "))
}

// linker turns the addresses in a text into links.
type linker struct {
	attributes string
	maxLength  int
	schemes    []string
}

func urlize(c py.Call, v py.Value) py.Value {
	l, noFollow, target, rel := linker{maxLength: -1}, false, "", ""
	var schemes []py.Value
	c.Bind("trim_url_limit?", &l.maxLength, "nofollow?", &noFollow, "target?", &target, "rel?", &rel, "extra_schemes?", &schemes)
	relations := append(strings.Fields(rel), "noopener")
	if noFollow {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	l.attributes = ` rel="` + string(py.Escape(strings.Join(slices.Compact(relations), " "))) + `"`
	if target != "" {
		l.attributes += ` target="` + string(py.Escape(target)) + `"`
	}
	l.schemes = py.Map(schemes, c.Text)
	size := 0
	return markIfEscaping(c, word.ReplaceAllStringFunc(string(py.Escape(v)), func(word string) string {
		c.Engine.Step()
		parts := punctuated.FindStringSubmatch(word)
		address, tail := parts[2], parts[3]
		for open := strings.Count(address, "(") - strings.Count(address, ")"); open > 0 && strings.HasPrefix(tail, ")"); open-- {
			tail = tail[1:]
		}
		linked := parts[1] + l.link(word[len(parts[1]):len(word)-len(tail)]) + tail
		size += len(linked)
		value.CheckText(size)
		return linked
	}))
}

func (l linker) link(address string) string {
	anchor := func(href, attributes, label string) string {
		return `<a href="` + href + `"` + attributes + `>` + label + `</a>`
	}
	mailbox, hasMailto := strings.CutPrefix(address, "mailto:")
	switch {
	case webAddress().MatchString(address):
		label := address
		if l.maxLength >= 0 && py.Len(address) > l.maxLength {
			label = value.Str(py.Slice(address, nil, l.maxLength, nil)) + "..."
		}
		if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
			address = "https://" + address
		}
		return anchor(address, l.attributes, label)
	case email.MatchString(mailbox) && (hasMailto || !strings.Contains(address, ":") && !strings.HasPrefix(address, "www.") && address[0] != '@'):
		return anchor("mailto:"+mailbox, "", mailbox)
	case slices.ContainsFunc(l.schemes, func(scheme string) bool { return address != scheme && strings.HasPrefix(address, scheme) }):
		return anchor(address, l.attributes, address)
	}
	return address
}
