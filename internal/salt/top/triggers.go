package top

import (
	"regexp"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/target"
)

// The masters store the triggers of each revision.
const (
	// MaxTriggers bounds the entries under triggers.
	MaxTriggers    = 100
	maxTriggerName = 64
	maxTriggerText = 256
	maxTargetText  = 2048 // with its nodegroups
)

var (
	groupWord  = regexp.MustCompile(`^N[^\pL\pN]?@(.*)$`)
	regexpWord = regexp.MustCompile(`^[EP][^\pL\pN]?@`)
)

// Trigger starts a workflow on a schedule or at an event. Package trigger checks the schedule and the workflow.
type Trigger struct {
	Name           string
	Cron, Timezone string
	Event          string        // a glob of types
	Target         string        // for the event's node; empty takes every event
	Groups         target.Groups // those that Target uses
	Run            string        // the workflow's SLS name

	WhenPos, TimezonePos, RunPos diag.Pos // WhenPos is that of cron or event
}

func (rd *reader) triggers(section codec.YAMLNode) (triggers []Trigger) {
	entries := rd.mapping(section, "triggers")
	if len(entries) > MaxTriggers {
		rd.fail(section.Line, "triggers is past the limit of %d triggers", MaxTriggers)
		return nil
	}
	for _, entry := range entries {
		triggers = append(triggers, rd.trigger(entry))
	}
	return triggers
}

func (rd *reader) trigger(entry codec.YAMLNode) Trigger {
	fields := rd.fields(entry, "a trigger", "cron", "timezone", "event", "target", "run")
	read := func(key string) (text string, pos diag.Pos) {
		field, given := fields[key]
		if !given {
			return "", pos
		}
		if text, _ = rd.filled(field.Value, field.Line, key); len(text) > maxTriggerText {
			rd.fail(field.Line, "%s is past the limit of %d bytes", key, maxTriggerText)
		}
		return text, rd.source.Pos(field.Line)
	}
	t := Trigger{Name: rd.plain(entry.Key, entry.Line, "the name of a trigger")}
	if len(t.Name) > maxTriggerName {
		rd.fail(entry.Line, "the name of a trigger is past the limit of %d bytes", maxTriggerName)
	}
	if rd.complete(entry, fields, "run") {
		t.Run, t.RunPos = read("run")
	}
	t.Timezone, t.TimezonePos = read("timezone")
	_, hasCron := fields["cron"]
	_, hasEvent := fields["event"]
	nodes, hasTarget := fields["target"]
	switch {
	case hasCron && hasEvent:
		rd.fail(entry.Line, "the trigger %.80q has both cron and event; make two triggers of it", t.Name)
	case hasCron:
		t.Cron, t.WhenPos = read("cron")
		if hasTarget {
			rd.fail(nodes.Line, "target selects the node of an event, so it does not go with cron; the workflow's steps say where they run")
		}
	case hasEvent:
		t.Event, t.WhenPos = read("event")
		if t.Timezone != "" {
			rd.fail(fields["timezone"].Line, "timezone goes with cron, not with event")
		}
		if hasTarget {
			t.Target, t.Groups = rd.triggerTarget(nodes)
		}
	default:
		rd.fail(entry.Line, "the trigger %.80q lacks cron or event", t.Name)
	}
	return t
}

// triggerTarget refuses a regular expression: it has a time limit, so masters could disagree on what it selects.
func (rd *reader) triggerTarget(node codec.YAMLNode) (string, target.Groups) {
	expr := rd.trustedTarget(node)
	if expr == nil {
		return "", nil
	}
	used, size := target.Groups{}, len(expr.String())
	for words := strings.Fields(expr.String()); len(words) > 0; words = words[1:] {
		hasRegexp := regexpWord.MatchString(words[0])
		if group := groupWord.FindStringSubmatch(words[0]); group != nil && used[group[1]] == nil {
			members := rd.groups[group[1]]
			text := strings.Join(members, " ")
			used[group[1]], size, words = members, size+len(text), append(words, members...)
			hasRegexp = target.IsRegexpGroup(members)
		}
		if hasRegexp {
			rd.fail(node.Line, "a trigger's target cannot use a regular expression, as %.80q does; use globs or lists", words[0])
		}
	}
	if size > maxTargetText {
		rd.fail(node.Line, "the target, with its nodegroups, is past the limit of %d bytes", maxTargetText)
	}
	return expr.String(), used
}
