package firewall

import (
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/shell"
	"kmaster/minion/system/netfilter"
)

type iptables struct{}

func (iptables) table(family, name string) (netfilter.ID, error) {
	program := map[string]string{"ipv4": netfilter.IPTables, "ipv6": netfilter.IP6Tables}[family]
	if program == "" {
		return netfilter.ID{}, arguments.Invalid("family", "want ipv4 or ipv6, got %q", family)
	}
	return netfilter.ID{Program: program, Name: name}, checkName("table", name)
}

func (iptables) same(a, b string) bool     { return a == b }
func (iptables) policy(name string) string { return strings.ToUpper(name) }

func (iptables) index(c *netfilter.Chain, position int) int {
	if position < 0 {
		position += len(c.Rules) + 1
	}
	if position < 1 || position > len(c.Rules) {
		return -1
	}
	return position - 1
}

func (iptables) savedFile(_ host.View, grains *value.Dict, id netfilter.ID) (string, error) {
	switch family := value.Str(grains.Get("os_family")); family {
	case "Debian":
		return map[string]string{netfilter.IPTables: "/etc/iptables/rules.v4", netfilter.IP6Tables: "/etc/iptables/rules.v6"}[id.Program], nil
	case "RedHat":
		return "/etc/sysconfig/" + id.Program, nil
	case "Arch", "Void":
		return "/etc/iptables/" + id.Program + ".rules", nil
	case "Gentoo":
		return "/var/lib/" + id.Program + "/rules-save", nil
	case "Alpine":
		return map[string]string{netfilter.IPTables: "/etc/iptables/rules-save", netfilter.IP6Tables: "/etc/iptables/rules6-save"}[id.Program], nil
	case "Suse":
		return "/etc/sysconfig/scripts/SuSEfirewall2-custom", nil
	default:
		return "", arguments.Invalid("save", "it is not known where %s keeps its rules; give the path of the file", family)
	}
}

// targetOptions come after the jump, since iptables knows them only once it has loaded the target.
var targetOptions = strings.Fields(`j jump add-set addr and-mark and-mask and-tos checksum-fill clamp-mss-to-pmtu clustermac ctevents ctmask
	del-set delude dst-pfx ecn-tcp-remove exist expevents gateway hash-init hashmode helper hl-dec hl-inc hl-set hmark-dport-mask
	hmark-dst-prefix hmark-mod hmark-offset hmark-proto-mask hmark-rnd hmark-spi-mask hmark-sport-mask hmark-src-prefix hmark-tuple honeypot
	label led-always-blink led-delay led-trigger-id local-node log-ip-options log-level log-prefix log-tcp-options log-tcp-sequence log-uid
	mask new nflog-group nflog-prefix nflog-range nflog-size nflog-threshold nfmask nodst notrack on-ip on-port or-mark or-mask or-tos
	persistent prefix queue-balance queue-bypass queue-cpu-fanout queue-num random random-fully rateest-ewmalog rateest-interval
	rateest-name reject-with reset restore restore-mark reuse save-mark selctx set-class set-dscp set-dscp-class set-mac set-mark set-mss
	set-tos set-xmark shift src-pfx static strip-options tarpit timeout tname to to-destination to-port to-ports to-source total-nodes
	tproxy-mark ttl ttl-dec ttl-inc ttl-set type ulog-cprange ulog-nlgroup ulog-prefix ulog-qthreshold xor-mark xor-tos zone`)

// ruleBuilder takes a state's arguments in the order in which Salt does, since the order of matches tells rules apart.
type ruleBuilder struct {
	left  *value.Dict
	words []string
	err   error
}

func (iptables) words(_ netfilter.ID, options *value.Dict) ([]string, error) {
	b := &ruleBuilder{left: options.Copy()}
	b.left.Delete("state") // which Salt takes for the state's module
	b.rename("target", "jump")
	if options.Has("state") {
		b.err = arguments.Invalid("state", "write connstate for the state of a connection")
	}
	if b.left.Get("match") != "policy" {
		b.rename("proto", "protocol")
	}
	b.option("if", "-i")
	b.option("of", "-o")
	b.option("protocol", "-p")
	b.matches()
	b.optionOf("state", "connstate", "--state")
	b.option("dport", "--dport")
	b.option("sport", "--sport")
	b.optionOf("multiport", "dports", "--dports")
	b.optionOf("multiport", "sports", "--sports")
	if comment, given := b.left.Delete("comment"); given {
		b.load("comment")
		b.words = append(b.words, "--comment", value.Str(comment))
	}
	if set := b.left.Get("set"); value.Truth(set) && set != true {
		b.option("set", "--match-set")
	}
	for _, key := range b.left.Keys() {
		if name := value.Str(key); !slices.Contains(targetOptions, name) {
			b.option(name, flagOf(name))
		}
	}
	for _, name := range targetOptions {
		if v, given := b.left.Delete(name); given && v != false {
			b.words = append(b.words, flagOf(name))
			if text := b.text(name, v); name == "add-set" || name == "del-set" {
				b.words = append(b.words, strings.Fields(text)...)
			} else if text != "" {
				b.words = append(b.words, text)
			}
		}
	}
	return b.words, b.err
}

func flagOf(name string) string {
	if len(name) == 1 {
		return "-" + name
	}
	return "--" + name
}

func (b *ruleBuilder) rename(from, to string) {
	if v, given := b.left.Delete(from); given {
		b.left.Set(to, v)
	}
}

// text joins a list with commas. Null and True stand for an option that has no value.
func (b *ruleBuilder) text(name string, v value.Value) string {
	if v == true {
		return ""
	}
	items, err := arguments.Scalars(v)
	if err != nil {
		b.err = &arguments.Error{Name: name, Err: err}
	}
	return strings.Join(items, ",")
}

func (b *ruleBuilder) option(name, flag string) {
	if v, given := b.left.Delete(name); given && v != false {
		b.add(name, flag, b.text(name, v))
	}
}

// add puts the negation of a value, or of any item of it, ahead of the flag.
func (b *ruleBuilder) add(name, flag, text string) {
	items, negated := strings.Split(text, ","), false
	for i, item := range items {
		for _, mark := range []string{"!", "not"} {
			if rest, found := strings.CutPrefix(item, mark); found {
				items[i], negated = strings.TrimSpace(rest), true
			}
		}
	}
	if negated {
		b.words = append(b.words, "!")
	}
	b.split(name, flag+" "+strings.Join(items, ","))
}

func (b *ruleBuilder) split(name, text string) {
	words, err := shell.Split(text)
	if err != nil {
		b.err = &arguments.Error{Name: name, Err: err}
	}
	b.words = append(b.words, words...)
}

// optionOf is option for one that needs a match.
func (b *ruleBuilder) optionOf(match, name, flag string) {
	if b.left.Has(name) {
		b.load(match)
		b.option(name, flag)
	}
}

func (b *ruleBuilder) load(match string) {
	for i := 1; i < len(b.words); i++ {
		if b.words[i-1] == "-m" && b.words[i] == match {
			return
		}
	}
	b.words = append(b.words, "-m", match)
}

func (b *ruleBuilder) matches() {
	v, _ := b.left.Delete("match")
	matches, err := arguments.Scalars(v)
	if err != nil {
		b.err = &arguments.Error{Name: "match", Err: err}
	} else if _, isList := value.AsSequence(v); !isList && v != nil {
		matches = strings.Split(matches[0], ",")
	}
	for _, match := range matches {
		b.split("match", "-m "+match)
		if slices.Contains([]string{"pknock", "quota2", "recent"}, strings.TrimSpace(match)) {
			b.option("name_", "--name")
		}
	}
	b.option("proto", "--proto")
	sets, _ := b.left.Delete("match-set")
	for _, set := range arguments.OneOrMany(sets) {
		b.words = append(b.words, "-m", "set")
		b.add("match-set", "--match-set", value.Str(set))
	}
}
