package render

import (
	"strings"

	"kmaster/internal/salt/value"
)

// eventLists finds where a node has sent a list in place of one name. As a value that would be several names, and
// within a text its brackets would be a glob.
type eventLists struct {
	all map[string]bool // each list in the event's data, as printed returns it
	// written has those that may have reached the output whole, and the texts that serializers have made of them.
	written map[string]bool
}

func newEventLists(data *value.Dict) eventLists {
	lists := eventLists{all: map[string]bool{}, written: map[string]bool{}}
	visitLists(data, func(text string) {
		lists.all[text] = true
		if !strings.Contains(text, "'") { // which printedParts lets pass
			lists.written[text] = true
		}
	})
	return lists
}

func visitLists(v value.Value, visit func(text string)) {
	items, isList := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items = dict.Values()
	} else if isList && len(items) > 0 {
		visit(printed(v))
	}
	for _, item := range items {
		visitLists(item, visit)
	}
}

func (l eventLists) noteSerialized(v value.Value, output string) {
	visitLists(v, func(text string) {
		if l.all[text] {
			l.written[text], l.written[strings.ToLower(strings.TrimSpace(output))] = true, true
		}
	})
}

// CheckEventList refuses a target, or the name of an SLS, to which the event has given a list.
func (r *Renderer) CheckEventList(escaped value.Value) error {
	if r.event == nil {
		return nil
	}
	written := r.event.lists.written
	items, _ := value.AsSequence(escaped)
	found := len(items) > 1 && written[printed(escaped)]
	for _, text := range value.Texts(escaped) {
		if text = strings.ToLower(text); !strings.Contains(text, "[") {
			continue
		}
		for list := range written {
			r.cache.Meter().Check()
			found = found || strings.Contains(text, list)
		}
	}
	if found {
		return refuseEvent("the event would put a list into a target or a name; if the sender may choose several, print it with | join(',')")
	}
	return nil
}
