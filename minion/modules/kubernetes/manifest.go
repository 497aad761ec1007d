package kubernetes

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"kmaster/internal/api/kube"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/tree"
)

const (
	maxManifest = 16 << 20
	crdKind     = "CustomResourceDefinition"
)

var (
	documentStart = regexp.MustCompile(`(?m)^---([ \t\r]|$)`)
	apiVersion    = regexp.MustCompile(`^([a-z0-9][a-z0-9.-]*/)?[a-z0-9]+$`)
)

// object is one object of a manifest.
type object struct {
	pos                               diag.Pos
	apiVersion, kind, namespace, name string
	fields                            kube.Object
	// document goes to the server as it was written, so that 0644 and yes mean what they mean to kubectl.
	document []byte
}

func (o *object) isSecret() bool { return o.apiVersion == "v1" && o.kind == "Secret" }

// groupKind names the kind in all its versions.
func (o *object) groupKind() string {
	if group, _, found := strings.Cut(o.apiVersion, "/"); found {
		return o.kind + "." + group
	}
	return o.kind
}

// defines returns the groupKind that a CRD brings.
func (o *object) defines() string {
	return textAt(o.fields, "spec", "names", "kind") + "." + textAt(o.fields, "spec", "group")
}

func lookUp(from any, keys ...string) any {
	for _, key := range keys {
		mapping, _ := from.(map[string]any)
		from = mapping[key]
	}
	return from
}

func textAt(from any, keys ...string) string {
	text, _ := lookUp(from, keys...).(string)
	return text
}

// parseManifest returns the objects in the order to apply them: namespaces and CRDs, then the rest as written.
func parseManifest(origin, text string) ([]*object, error) {
	data, err := tree.UTF8(origin, []byte(text))
	if err != nil {
		return nil, err
	}
	var objects []*object
	start, line := 0, 1
	for _, next := range append(documentStart.FindAllIndex(data, -1), []int{len(data)}) {
		document := data[start:next[0]]
		found, err := parseDocument(diag.Pos{File: origin, Line: line}, document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
		start, line = next[0], line+strings.Count(string(document), "\n")
	}
	if len(objects) == 0 {
		return nil, fmt.Errorf("%s holds no object", origin)
	}
	rank := func(o *object) int { return -slices.Index([]string{crdKind, "Namespace"}, o.kind) }
	slices.SortStableFunc(objects, func(a, b *object) int { return cmp.Compare(rank(a), rank(b)) })
	return objects, nil
}

func parseDocument(start diag.Pos, document []byte) ([]*object, error) {
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return nil, invalidYAML(start, err)
	}
	if len(root.Content) == 0 || root.Content[0].Tag == "!!null" {
		return nil, nil
	}
	return parseObject(start, root.Content[0], document)
}

func parseObject(start diag.Pos, node *yaml.Node, document []byte) ([]*object, error) {
	o := &object{pos: diag.Pos{File: start.File, Line: start.Line + node.Line - 1}, document: document}
	if node.Kind != yaml.MappingNode {
		return nil, diag.At(o.pos, "an object must be a mapping")
	}
	if err := node.Decode(&o.fields); err != nil {
		return nil, invalidYAML(start, err)
	}
	o.apiVersion, o.kind = textAt(o.fields, "apiVersion"), textAt(o.fields, "kind")
	o.namespace, o.name = textAt(o.fields, "metadata", "namespace"), textAt(o.fields, "metadata", "name")
	if _, hasItems := o.fields["items"]; hasItems && strings.HasSuffix(o.kind, "List") && o.name == "" {
		return parseItems(start, node)
	}
	if !apiVersion.MatchString(o.apiVersion) || o.kind == "" || o.name == "" {
		return nil, diag.At(o.pos, "an object needs an apiVersion such as apps/v1, a kind and a metadata.name, all as text")
	}
	if o.isSecret() && o.fields["stringData"] != nil {
		if err := o.encodeStringData(); err != nil {
			return nil, diag.At(o.pos, "Secret %s: %v", o.name, err)
		}
	}
	return []*object{o}, nil
}

func parseItems(start diag.Pos, list *yaml.Node) ([]*object, error) {
	var parts struct{ Items []yaml.Node }
	if err := list.Decode(&parts); err != nil {
		return nil, invalidYAML(start, err)
	}
	var objects []*object
	for i := range parts.Items {
		document, err := yaml.Marshal(&parts.Items[i])
		if err != nil {
			return nil, invalidYAML(start, err)
		}
		found, err := parseObject(start, &parts.Items[i], document)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// encodeStringData moves stringData into data. The server would too, but would then never remove a key that is dropped.
func (o *object) encodeStringData() (err error) {
	plain, isMapping := o.fields["stringData"].(map[string]any)
	data, dataIsMapping := o.fields["data"].(map[string]any)
	if !isMapping || !dataIsMapping && o.fields["data"] != nil {
		return errors.New("data and stringData must be mappings with texts as keys")
	} else if data == nil {
		data = map[string]any{}
	}
	for key, v := range plain {
		text, isText := v.(string)
		if !isText {
			return fmt.Errorf("stringData.%s is not text; quote it", key)
		}
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	o.fields["data"] = data
	delete(o.fields, "stringData")
	o.document, err = json.Marshal(o.fields)
	return err
}

// invalidYAML passes on only the messages that quote nothing of the text.
func invalidYAML(start diag.Pos, err error) error {
	cause := "look for a repeated key, or a value that starts with *, & or ! and is not quoted"
	if load, ok := errors.AsType[*yaml.LoadError](err); ok {
		start.Line += max(load.Mark.Line-1, 0)
		if load.Stage == yaml.ScannerStage || load.Stage == yaml.ParserStage {
			cause = load.Message
		}
	}
	return diag.At(start, "invalid YAML: %s", cause).Of(diag.Unparsable, "")
}
