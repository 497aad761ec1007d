package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// network is the daemon's description of one, and also the request that creates it.
type network struct {
	ID   string `json:"Id,omitempty"`
	Name string
	networkSettings
	IPAM struct {
		Driver  string `json:",omitempty"`
		Options mapping
		Config  pools
	}
	ConfigOnly     bool
	CheckDuplicate bool
}

type networkSettings struct {
	Driver     string  `arg:"driver" doc:"The driver. By default bridge."`
	Options    mapping `arg:"options,driver_opts,driver_opt" doc:"Its options."`
	Labels     mapping `arg:"labels" doc:"Labels, as a mapping or a list."`
	Scope      string  `arg:"scope" doc:"local, global or swarm."`
	Internal   bool    `arg:"internal" doc:"Give it no way out."`
	Attachable bool    `arg:"attachable" doc:"Let plain containers join a network of a swarm."`
	Ingress    bool    `arg:"ingress" doc:"Make it a swarm's routing mesh."`
	EnableIPv6 bool    `arg:"enable_ipv6,ipv6" doc:"Give it IPv6."`
}

type pool struct {
	Subnet    string  `arg:"subnet" json:",omitempty" doc:"Its addresses, such as 10.1.0.0/24."`
	IPRange   string  `arg:"iprange,ip_range" json:",omitempty" doc:"The part of those that containers get."`
	Gateway   string  `arg:"gateway" json:",omitempty" doc:"The gateway's address."`
	Auxiliary mapping `arg:"aux_addresses,aux_address" json:"AuxiliaryAddresses,omitempty" doc:"Addresses that no container gets, by name."`
}

type pools []pool

func (l *pools) UnmarshalValue(v value.Value) error {
	for _, item := range arguments.OneOrMany(v) {
		*l = append(*l, pool{})
		if err := decodeAll(&(*l)[len(*l)-1], item); err != nil {
			return err
		}
	}
	return nil
}

// network returns nil if there is none of that name.
func (d daemon) network(ctx context.Context, name string) (*network, error) {
	if n, foreseen := d.networks[name]; foreseen {
		return n, nil
	}
	n, err := inspect[network](ctx, d, "/networks/"+name)
	if n != nil && n.Name != name {
		return nil, nil
	}
	return n, err
}

// members returns the endpoints in a network, by the name of the container.
func (d daemon) members(ctx context.Context, name string) (endpoints, error) {
	all, err := d.containersWith(ctx, "network", name)
	members := endpoints{}
	for _, c := range all {
		if e, joined := c.NetworkSettings.Networks[name]; joined {
			members[c.Name[1:]] = e
		}
	}
	return members, err
}

func (d daemon) removeNetwork(ctx context.Context, name string, members endpoints) error {
	for member := range members {
		if err := d.disconnect(ctx, name, member); err != nil {
			return err
		}
	}
	return d.Delete(ctx, "/networks/"+name, nil)
}

func checkNotBuiltIn(name string) error {
	if slices.Contains([]string{"bridge", "host", "none"}, name) {
		return arguments.Invalid("name", "the network %s is Docker's own, and cannot be changed", name)
	}
	return nil
}

type networkPresent struct {
	Name string `arg:"name" doc:"The network."`
	networkSettings
	pool
	Pools       pools    `arg:"ipam_pools" doc:"A list of mappings of subnet, iprange, gateway and aux_addresses."`
	IPAMDriver  string   `arg:"ipam_driver" doc:"The driver that assigns addresses."`
	IPAMOptions mapping  `arg:"ipam_opts" doc:"Its options."`
	Containers  []string `arg:"containers" doc:"Containers to connect. If the network is replaced, it gets only these."`
	Reconnect   bool     `arg:"reconnect" doc:"False leaves its containers out when the network is replaced."`
}

func (p *networkPresent) wanted() (*network, error) {
	n := &network{Name: p.Name, networkSettings: p.networkSettings, CheckDuplicate: true}
	n.IPAM.Driver, n.IPAM.Options, n.IPAM.Config = p.IPAMDriver, p.IPAMOptions, p.Pools
	if !isEmpty(reflect.ValueOf(p.pool)) {
		if p.Pools != nil {
			return nil, arguments.Invalid("ipam_pools", "give either this, or subnet and what goes with it")
		}
		n.IPAM.Config = pools{p.pool}
	}
	for _, one := range n.IPAM.Config {
		if _, err := netip.ParsePrefix(one.Subnet); err != nil {
			return nil, arguments.Invalid("subnet", "want a network such as 10.1.0.0/24, got %q", one.Subnet)
		}
	}
	return n, nil
}

// differsIn names the arguments in which a network is not as wanted. What the daemon fills in by itself does not count.
func (n *network) differsIn(wanted *network) (names []string) {
	options := maps.Clone(n.Options)
	maps.DeleteFunc(options, func(key, _ string) bool {
		_, given := wanted.Options[key]
		return !given && (strings.HasPrefix(key, "com.docker.network.enable_ipv") || strings.HasSuffix(key, ".vxlanid_list"))
	})
	hasPools := true
	for _, one := range wanted.IPAM.Config {
		hasPools = hasPools && slices.ContainsFunc(n.IPAM.Config, func(has pool) bool {
			return has.Subnet == one.Subnet && has.IPRange == one.IPRange && cmp.Or(one.Gateway, has.Gateway) == has.Gateway && maps.Equal(has.Auxiliary, one.Auxiliary)
		})
	}
	for name, same := range map[string]bool{
		"driver": cmp.Or(n.Driver, "bridge") == cmp.Or(wanted.Driver, "bridge"), "scope": cmp.Or(wanted.Scope, n.Scope) == n.Scope,
		"options": maps.Equal(options, wanted.Options), "labels": maps.Equal(n.Labels, wanted.Labels),
		"internal": n.Internal == wanted.Internal, "attachable": n.Attachable == wanted.Attachable, "ingress": n.Ingress == wanted.Ingress,
		"enable_ipv6": n.EnableIPv6 == wanted.EnableIPv6, "ipam_pools": hasPools,
		"ipam_driver": cmp.Or(n.IPAM.Driver, "default") == cmp.Or(wanted.IPAM.Driver, "default"), "ipam_opts": maps.Equal(n.IPAM.Options, wanted.IPAM.Options),
	} {
		if !same {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// membersLabel has the endpoints of a network that is being replaced, so that a run which is killed loses none. It is
// on a network that holds nothing else, and has oldSuffix.
const membersLabel = "kmaster.members"

// networkChange is the way from the network that a node has to the wanted one.
type networkChange struct {
	old, wanted  *network
	replaces     bool
	recorded     bool      // there is a network with membersLabel
	members, due endpoints // those that it has, and those that it is to have
}

func (p *networkPresent) survey(ctx context.Context, d daemon) (c networkChange, err error) {
	if c.wanted, err = p.wanted(); err != nil {
		return c, err
	}
	if c.old, err = d.network(ctx, p.Name); err != nil {
		return c, err
	}
	if c.members, err = d.members(ctx, p.Name); err != nil {
		return c, err
	}
	record, err := d.network(ctx, p.Name+oldSuffix)
	if err != nil {
		return c, err
	}
	var known endpoints
	if c.recorded = record != nil; c.recorded && json.Unmarshal([]byte(record.Labels[membersLabel]), &known) != nil {
		return c, fmt.Errorf("the network %s is in the way", record.Name)
	}
	if c.old == nil {
		c.members = nil
	}
	c.replaces, c.due, known = c.old != nil && len(c.old.differsIn(c.wanted)) > 0, endpoints{}, merged(known, c.members)
	names := slices.Clone(p.Containers)
	if !c.replaces || p.Reconnect && p.Containers == nil {
		names = slices.AppendSeq(names, maps.Keys(known))
	}
	for _, name := range names {
		switch member, err := d.container(ctx, name); {
		case err != nil:
			return c, err
		case member != nil:
			c.due[member.Name[1:]] = known[member.Name[1:]]
		case slices.Contains(p.Containers, name):
			return c, state.Missing("there is no container %s", name)
		}
	}
	return c, nil
}

func (p *networkPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	d, err := daemonFor(env, append([]string{p.Name}, p.Containers...)...)
	if err != nil {
		return state.Plan{}, err
	}
	c, err := p.survey(ctx, d)
	if err != nil {
		return state.Plan{}, err
	}
	plan := state.Plan{Comment: "Change the containers of the network " + p.Name, Changes: report.Changes{}}
	if wiring := c.rewiring().describe(); len(wiring) > 0 {
		plan.Changes["containers"] = wiring
	}
	switch {
	case c.old == nil:
		plan.Comment, plan.Changes["created"], plan.Unsure = "Create the network "+p.Name, true, env.MayCreate(p.Name)
	case c.replaces:
		plan.Comment, plan.Changes["recreated"] = "Replace the network "+p.Name+", which differs in "+strings.Join(c.old.differsIn(c.wanted), ", "), true
		err = checkNotBuiltIn(p.Name)
	case len(plan.Changes) == 0 && !c.recorded:
		return state.Plan{Comment: "The network " + p.Name + " is as declared"}, nil
	}
	act(env, func() { d.networks[p.Name], d.networks[p.Name+oldSuffix] = c.wanted, nil }, func(ctx context.Context) error { return c.apply(ctx, d) })
	return plan, err
}

// rewiring is by the names of containers.
func (c networkChange) rewiring() rewiring {
	r := rewiring{join: maps.Clone(c.due)}
	for name := range c.members {
		if _, stays := c.due[name]; stays && !c.replaces {
			delete(r.join, name)
		} else {
			r.leave = append(r.leave, name)
		}
	}
	return r
}

func (c networkChange) apply(ctx context.Context, d daemon) error {
	name, wiring := c.wanted.Name, c.rewiring()
	if c.replaces && !c.recorded {
		record := network{Name: name + oldSuffix, ConfigOnly: true, networkSettings: networkSettings{Labels: mapping{membersLabel: jsonOf(c.due)}}}
		if err := d.Post(ctx, "/networks/create", nil, record); err != nil {
			return err
		}
	}
	var failure error
	for _, member := range wiring.leave {
		failure = errors.Join(failure, d.disconnect(ctx, name, member))
	}
	if c.replaces && failure == nil {
		failure = d.Delete(ctx, "/networks/"+name, nil)
	}
	if failure == nil && (c.replaces || c.old == nil) {
		if failure = d.Post(ctx, "/networks/create", nil, c.wanted); failure != nil && c.replaces {
			old := *c.old
			old.ID, wiring.join = "", c.members
			failure = errors.Join(failure, d.Post(ctx, "/networks/create", nil, old))
		}
	}
	var unjoined error
	for _, member := range slices.Sorted(maps.Keys(wiring.join)) {
		if err := d.join(ctx, name, member, wiring.join[member]); err != nil {
			unjoined = errors.Join(unjoined, fmt.Errorf("%s cannot be connected: %w", member, err))
		}
	}
	if ctx.Err() == nil { // a container that is refused, as for an address of the old subnet, is reported once
		failure = errors.Join(failure, d.Delete(ctx, "/networks/"+name+oldSuffix, nil))
	}
	return errors.Join(failure, unjoined)
}

type networkAbsent struct {
	Name string `arg:"name" doc:"The network."`
}

func (a *networkAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	d, err := daemonFor(env, a.Name)
	if err = cmp.Or(checkNotBuiltIn(a.Name), err); err != nil {
		return state.Plan{}, err
	}
	if n, err := d.network(ctx, a.Name); n == nil {
		return state.Plan{Comment: "There is no network " + a.Name}, err
	}
	members, err := d.members(ctx, a.Name)
	act(env, func() { d.networks[a.Name] = nil }, func(ctx context.Context) error {
		return cmp.Or(d.removeNetwork(ctx, a.Name, members), d.Delete(ctx, "/networks/"+a.Name+oldSuffix, nil))
	})
	return state.Plan{Comment: "Remove the network " + a.Name, Changes: report.Changes{"removed": a.Name}}, err
}
