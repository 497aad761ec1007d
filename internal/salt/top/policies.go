package top

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/hostname"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// What a policy may hold in place of a node's own facts.
const (
	IDPlaceholder        = "{id}"
	EnrolmentPlaceholder = "{enrolment}" // only in a subject
	AddressesPlaceholder = "{addresses}"
)

const (
	// MaxFleetChange bounds the SLS names under on_fleet_change.
	MaxFleetChange = 64
	defaultDays    = 90
	maxDays        = 3650
	maxMinutes     = 1440
)

var plainName = regexp.MustCompile(`^\w[\w.-]*$`)

// Policy says which nodes may have a certificate, and all that goes into it.
type Policy struct {
	CA             string
	Target         *target.Expr
	CommonName     string
	Organizations  []string
	Client, Server bool
	Names          []string // DNS names and addresses, with placeholders
	ExtraNames     bool     // a state may add names
	Days           int
	Minutes        int // in place of Days, for a certificate that is never stored
}

// Life returns how long the policy's certificates last.
func (p Policy) Life() time.Duration {
	return time.Duration(p.Days)*24*time.Hour + time.Duration(p.Minutes)*time.Minute
}

// SharedKey says which nodes may have a key that the master makes once for them all.
type SharedKey struct {
	Target    *target.Expr
	Symmetric bool // otherwise it is a key pair
}

// IsPlainName reports whether text can name a policy, a CA, a shared key or an SLS under on_fleet_change.
func IsPlainName(text string) bool { return len(text) <= 253 && plainName.MatchString(text) }

func (rd *reader) policies(section codec.YAMLNode) map[string]Policy {
	policies := map[string]Policy{}
	for _, entry := range rd.mapping(section, "certificates") {
		fields := rd.fields(entry, "a certificate policy", "ca", "target", "common_name", "organizations", "usages", "names", "extra_names", "days", "minutes")
		name := rd.plain(entry.Key, entry.Line, "the name of a policy")
		if !rd.complete(entry, fields, "ca", "target", "common_name", "usages") {
			continue
		}
		policy := Policy{
			CA: rd.plain(fields["ca"].Value, fields["ca"].Line, "ca"), Target: rd.trustedTarget(fields["target"]),
			CommonName: rd.subject(fields["common_name"], "common_name"),
		}
		rd.life(fields, &policy)
		for _, item := range itemsOf(fields["organizations"]) {
			policy.Organizations = append(policy.Organizations, rd.subject(item, "an organization"))
		}
		for _, item := range itemsOf(fields["names"]) {
			policy.Names = append(policy.Names, rd.alternativeName(item))
		}
		rd.usages(fields["usages"], &policy)
		extra, isBool := fields["extra_names"].Value.(bool)
		policy.ExtraNames = extra
		if !isBool && fields["extra_names"].Value != nil {
			rd.fail(fields["extra_names"].Line, "extra_names must be true or false")
		}
		policies[name] = policy
	}
	return policies
}

func (rd *reader) sharedKeys(section codec.YAMLNode) map[string]SharedKey {
	keys := map[string]SharedKey{}
	for _, entry := range rd.mapping(section, "shared_keys") {
		fields := rd.fields(entry, "a shared key", "target", "type")
		if !rd.complete(entry, fields, "target") {
			continue
		}
		key := SharedKey{Target: rd.trustedTarget(fields["target"])}
		if given, has := fields["type"]; has {
			rd.setsKeySettings = true
			word := strings.ToLower(value.Str(given.Value))
			if key.Symmetric = word == "symmetric"; !key.Symmetric && word != "ecdsa" {
				rd.fail(given.Line, "type must be ecdsa or symmetric")
			}
		}
		keys[rd.plain(entry.Key, entry.Line, "the name of a shared key")] = key
	}
	return keys
}

func (rd *reader) fleetChange(section codec.YAMLNode) []Name {
	if len(itemsOf(section)) > MaxFleetChange {
		rd.fail(section.Line, "on_fleet_change is past the limit of %d names", MaxFleetChange)
	}
	return rd.slsNames(section, "an SLS name")
}

// slsNames reads one name or a list of them. An error calls each what.
func (rd *reader) slsNames(section codec.YAMLNode, what string) (names []Name) {
	for _, item := range itemsOf(section) {
		names = append(names, Name{rd.plain(item.Value, item.Line, what), rd.source.Pos(item.Line)})
	}
	return names
}

// checkFleetChange refuses a name that no node could have, since nothing else would ever show the mistake.
func checkFleetChange(states tree.Files, names []Name) error {
	var problems diag.List
	for _, name := range names {
		if _, err := render.New(states, render.Node{}, nil).FindSLS(name.SLS); err != nil {
			problems = append(problems, diag.At(name.Pos, "on_fleet_change: %w", err))
		}
	}
	return problems.Err()
}

// itemsOf takes one value for a list of one.
func itemsOf(node codec.YAMLNode) []codec.YAMLNode {
	if node.Value == nil || node.IsList() {
		return node.Children
	}
	return []codec.YAMLNode{node}
}

func (rd *reader) complete(entry codec.YAMLNode, fields map[string]codec.YAMLNode, keys ...string) bool {
	missing := slices.DeleteFunc(keys, func(key string) bool { return len(itemsOf(fields[key])) > 0 })
	if len(missing) > 0 {
		rd.fail(entry.Line, "%s lacks %s", value.Str(entry.Key), strings.Join(missing, " and "))
	}
	return len(missing) == 0
}

// filled is text for a value that must be there. It reports whether it is.
func (rd *reader) filled(v value.Value, line int, what string) (string, bool) {
	known := len(rd.problems)
	text := strings.TrimSpace(rd.text(v, line, what))
	if text == "" && len(rd.problems) == known {
		rd.fail(line, "%s is empty", what)
	}
	return text, text != ""
}

func (rd *reader) plain(v value.Value, line int, what string) string {
	name, ok := rd.filled(v, line, what)
	if ok && !IsPlainName(name) {
		rd.fail(line, "%s can hold only letters, digits, dots, dashes and underscores, not %.80q", what, name)
	}
	return name
}

// trustedTarget refuses a target that a node could make itself match.
func (rd *reader) trustedTarget(node codec.YAMLNode) *target.Expr {
	text, ok := rd.filled(node.Value, node.Line, "target")
	if !ok {
		return nil
	}
	expr, err := rd.matcher("").Parse(text, rd.groups)
	if err != nil {
		rd.fail(node.Line, "%v", err)
		return nil
	}
	if err := nodefacts.CheckFixed(expr); err != nil {
		rd.fail(node.Line, "this target may use only a node's ID, role and provider: %v", err)
	}
	return expr
}

func (rd *reader) subject(node codec.YAMLNode, what string) string {
	text, _ := rd.filled(node.Value, node.Line, what)
	rd.setsKeySettings = rd.setsKeySettings || strings.Contains(text, EnrolmentPlaceholder)
	if strings.ContainsAny(strings.NewReplacer(IDPlaceholder, "", EnrolmentPlaceholder, "").Replace(text), "{}") {
		rd.fail(node.Line, "%s has no placeholder but %s and %s", what, IDPlaceholder, EnrolmentPlaceholder)
	}
	return text
}

func (rd *reader) alternativeName(item codec.YAMLNode) string {
	text, ok := rd.filled(item.Value, item.Line, "a name")
	if !ok || text == AddressesPlaceholder {
		return text
	}
	clean, err := hostname.Clean(strings.ReplaceAll(text, IDPlaceholder, "id"))
	if err != nil {
		rd.fail(item.Line, "%.80q is not a DNS name or an IP address; the placeholders are %s and, by itself, %s", text, IDPlaceholder, AddressesPlaceholder)
	}
	if strings.Contains(text, IDPlaceholder) {
		return text
	}
	return clean
}

func (rd *reader) usages(section codec.YAMLNode, policy *Policy) {
	for _, item := range itemsOf(section) {
		switch usage := strings.ToLower(value.Str(item.Value)); usage {
		case "client":
			policy.Client = true
		case "server":
			policy.Server = true
		default:
			rd.fail(item.Line, "a usage is client or server, not %.80q%s", usage, suggest.DidYouMean(usage, []string{"client", "server"}))
		}
	}
}

func (rd *reader) life(fields map[string]codec.YAMLNode, policy *Policy) {
	minutes, given := fields["minutes"]
	if !given {
		policy.Days = rd.days(fields["days"])
		return
	}
	rd.setsKeySettings = true
	policy.Minutes, _ = minutes.Value.(int)
	if _, both := fields["days"]; both {
		rd.fail(minutes.Line, "a policy has days or minutes, not both")
	} else if policy.Minutes < 1 || policy.Minutes > maxMinutes {
		rd.fail(minutes.Line, "minutes must be a whole number from 1 to %d", maxMinutes)
	}
}

func (rd *reader) days(node codec.YAMLNode) int {
	if node.Value == nil {
		return defaultDays
	}
	days, _ := node.Value.(int)
	if days < 1 || days > maxDays {
		rd.fail(node.Line, "days must be a whole number from 1 to %d", maxDays)
	}
	return days
}
