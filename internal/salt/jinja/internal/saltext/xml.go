package saltext

import (
	"regexp"
	"strings"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var (
	xmlName   = regexp.MustCompile(`^[\pL_][\pL\pN_.:-]*$`)
	xmlEscape = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;")
)

// formatXML writes a mapping as a document: a scalar is an attribute, a mapping an element, and a list repeats its element.
// Of several roots Salt keeps only the last, so those are refused.
func formatXML(c py.Call, v py.Value) py.Value {
	c.Bind()
	document := c.Dict(py.Plain(v))
	if document.Len() != 1 || isList(document.Values()[0]) {
		c.Reject(v, "a mapping with one key, for the root element")
	}
	w := &xmlWriter{Call: c}
	w.write(`<?xml version="1.0" ?>`, "\n")
	tag, content := document.At(0)
	w.element("", tag, content)
	return value.Markup(w.out.String())
}

type xmlWriter struct {
	py.Call
	out strings.Builder
}

func (w *xmlWriter) write(parts ...string) {
	w.Engine.Step()
	for _, part := range parts {
		value.CheckText(w.out.Len() + len(part))
		w.Engine.Meter().Spend(2 * len(part))
		w.out.WriteString(part)
	}
}

func (w *xmlWriter) name(key py.Value) string {
	if !xmlName.MatchString(w.Text(key)) {
		w.Reject(key, "a name that XML allows")
	}
	return w.Text(key)
}

func (w *xmlWriter) element(indent string, tag, content py.Value) {
	switch content := content.(type) {
	case *value.List:
		for _, item := range content.Items {
			w.element(indent, tag, item)
		}
	case *value.Dict:
		w.mapping(indent, w.name(tag), content)
	case nil:
		w.Reject(content, "a text, a number, a list or a mapping as an element")
	default:
		if text := xmlEscape.Replace(py.Str(content)); text != "" {
			w.write(indent, "<", w.name(tag), ">", text, "</", w.name(tag), ">\n")
		} else {
			w.write(indent, "<", w.name(tag), "/>\n")
		}
	}
}

func (w *xmlWriter) mapping(indent, tag string, content *value.Dict) {
	w.write(indent, "<", tag)
	children := value.NewDict()
	for key, item := range content.All() {
		if _, isMapping := item.(*value.Dict); isMapping || isList(item) {
			children.Set(key, item)
		} else {
			w.write(" ", w.name(key), `="`, xmlEscape.Replace(py.Str(item)), `"`)
		}
	}
	if children.Len() == 0 {
		w.write("/>\n")
		return
	}
	w.write(">\n")
	for key, item := range children.All() {
		w.element(indent+" ", key, item)
	}
	w.write(indent, "</", tag, ">\n")
}
