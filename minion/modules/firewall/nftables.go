package firewall

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/system/netfilter"
)

type nftables struct{}

var nftFamilies = map[string]string{
	"ipv4": "ip", "ip4": "ip", "ip": "ip", "ipv6": "ip6", "ip6": "ip6", "inet": "inet", "arp": "arp", "bridge": "bridge", "netdev": "netdev",
}

func (nftables) table(family, name string) (netfilter.ID, error) {
	if nftFamilies[family] == "" {
		return netfilter.ID{}, arguments.Invalid("family", "want ipv4, ipv6, inet, arp, bridge or netdev, got %q", family)
	}
	return netfilter.ID{Program: netfilter.NFT, Family: nftFamilies[family], Name: name}, checkName("table", name)
}

var ruleComment = regexp.MustCompile(` comment "[^"]*"$`)

// same passes over comments, which the rules that Salt has made lack.
func (nftables) same(a, b string) bool {
	return ruleComment.ReplaceAllString(a, "") == ruleComment.ReplaceAllString(b, "")
}

func (nftables) policy(name string) string { return strings.ToLower(name) }

func (nftables) index(c *netfilter.Chain, handle int) int {
	return slices.IndexFunc(c.Rules, func(rule netfilter.Rule) bool { return rule.Handle == handle && handle != 0 })
}

func (nftables) savedFile(view host.View, _ *value.Dict, _ netfilter.ID) (string, error) {
	if info, err := view.Stat("/etc/nftables"); err == nil && info.IsDir() {
		return "/etc/nftables/salt-all-in-one.nft", nil
	}
	return "/etc/nftables", nil
}

// nftOptions is the arguments that make up a rule of nftables.
type nftOptions struct {
	In          string   `arg:"if"`
	Out         string   `arg:"of"`
	Protocol    string   `arg:"proto,protocol"`
	Match       []string `arg:"match"`
	States      []string `arg:"connstate"`
	ICMP        []string `arg:"icmp-type"`
	ICMPv6      []string `arg:"icmpv6-type"`
	PacketTypes []string `arg:"pkttype"`
	Counter     *bool    `arg:"counter"`
	Source      []string `arg:"saddr,source"`
	Destination []string `arg:"daddr,destination"`
	ToPorts     []string `arg:"dport,dports"`
	FromPorts   []string `arg:"sport,sports"`
	Jump        string   `arg:"jump,target,j"`
	Redirect    string   `arg:"redirect-to,to-port"`
	Ports       string   `arg:"to-ports"`
	Translated  string   `arg:"to-source,to-destination"`
	RejectWith  string   `arg:"reject-with"`
	Comment     string   `arg:"comment"`
}

// words gives the statements in Salt's order.
func (nftables) words(id netfilter.ID, options *value.Dict) ([]string, error) {
	var o nftOptions
	unknown, err := arguments.Decode(&o, options)
	if err == nil {
		err = o.check(options, unknown)
	}
	if err != nil {
		return nil, err
	}
	var words []string
	add := func(prefix, text string) {
		if text != "" {
			words = append(words, strings.TrimSpace(prefix+" "+text))
		}
	}
	add("meta iifname", o.In)
	add("meta oifname", o.Out)
	if len(o.ToPorts)+len(o.FromPorts)+len(o.ICMP)+len(o.ICMPv6) == 0 {
		add("meta l4proto", o.Protocol)
	}
	add("ct state", setOf(o.States))
	add("icmp type", setOf(o.ICMP))
	add("icmpv6 type", setOf(o.ICMPv6))
	add("meta pkttype", setOf(o.PacketTypes))
	if options.Has("counter") && (o.Counter == nil || *o.Counter) {
		add("", "counter")
	}
	add(addressFamily(id, o.Source)+" saddr", addresses(o.Source))
	add(addressFamily(id, o.Destination)+" daddr", addresses(o.Destination))
	add(o.Protocol+" dport", strings.ReplaceAll(setOf(o.ToPorts), ":", "-"))
	add(o.Protocol+" sport", strings.ReplaceAll(setOf(o.FromPorts), ":", "-"))
	words = append(words, o.verdict()...)
	if o.Comment != "" {
		add("comment", `"`+o.Comment+`"`)
	}
	return words, nil
}

func (o *nftOptions) check(given, unknown *value.Dict) error {
	for key := range unknown.All() {
		return arguments.Invalid(value.Str(key), "a rule of nftables has no such argument")
	}
	for _, name := range []string{"dport", "sport"} {
		if given.Get(name) != nil && given.Get(name+"s") != nil {
			return arguments.Invalid(name, "give one of %s and %[1]ss", name)
		}
	}
	for match := range strings.SplitSeq(strings.Join(o.Match, ","), ",") {
		// These only load what other arguments of iptables need.
		if !slices.Contains([]string{"", "state", "conntrack", "comment", "multiport", "tcp", "udp", "icmp", "icmp6", "icmpv6", "pkttype"}, strings.TrimSpace(match)) {
			return arguments.Invalid("match", "nftables has no match %q", match)
		}
	}
	if o.Protocol == "" && len(o.ToPorts)+len(o.FromPorts) > 0 {
		return arguments.Invalid("proto", "a port needs a protocol, such as tcp")
	}
	if strings.Contains(o.Comment, `"`) {
		return arguments.Invalid("comment", "nft takes no double quote in a comment")
	}
	return nil
}

// verdict also takes iptables' names for targets.
func (o *nftOptions) verdict() (words []string) {
	jump := o.Jump
	if lower := strings.ToLower(jump); slices.Contains(strings.Fields("accept drop reject return log masquerade redirect snat dnat"), lower) {
		jump = lower
	}
	if jump == "reject" && o.RejectWith != "" || jump == "redirect" && o.Redirect != "" {
		jump = ""
	}
	if jump != "" {
		words = append(words, jump)
	}
	if o.Redirect != "" {
		words = append(words, "redirect to "+o.Redirect)
	}
	if o.Translated != "" || o.Ports != "" {
		to := o.Translated
		if o.Ports != "" {
			to += ":" + strings.ReplaceAll(o.Ports, ":", "-")
		}
		if !strings.HasSuffix(jump, " to") && !strings.HasPrefix(to, "to ") && jump != "" {
			to = "to " + to
		}
		words = append(words, to)
	}
	if o.RejectWith != "" {
		words = append(words, "reject with "+o.RejectWith)
	}
	return words
}

func setOf(items []string) string {
	text := strings.Join(items, ", ")
	if text == "" || strings.ContainsAny(text, "@{=") {
		return text
	}
	return "{ " + strings.ToLower(text) + " }"
}

func addresses(items []string) string {
	if text := strings.Join(items, ", "); !strings.Contains(text, ",") {
		return text
	}
	return setOf(items)
}

// addressFamily goes by the address in a table that is for both.
func addressFamily(id netfilter.ID, addresses []string) string {
	if id.Family == "ip6" || strings.Contains(cmp.Or(addresses...), ":") {
		return "ip6"
	}
	return "ip"
}
