package docker

import (
	"context"
	"maps"
	"net/netip"
	"slices"

	"kmaster/internal/salt/value"
)

// endpoint is a container's settings in one network.
type endpoint struct {
	Aliases           wordList `arg:"aliases"`
	Links             linkList `arg:"links"`
	DriverOpts        mapping  `arg:"driver_opt"`
	endpointAddresses `json:"IPAMConfig"`
}

type endpointAddresses struct {
	IPv4Address  string   `arg:"ipv4_address" json:",omitempty"`
	IPv6Address  string   `arg:"ipv6_address" json:",omitempty"`
	LinkLocalIPs wordList `arg:"link_local_ips" json:",omitempty"`
}

// endpoints is by the name of the network.
type endpoints map[string]endpoint

func (e *endpoints) UnmarshalValue(v value.Value) error {
	*e = endpoints{}
	return eachPair(v, ":", func(name string, details value.Value) (err error) {
		var one endpoint
		if value.Truth(details) {
			err = decodeAll(&one, details)
		}
		(*e)[name] = one
		return err
	})
}

// normalized leaves out the alias that some daemons add by themselves.
func (e endpoint) normalized(id string) endpoint {
	e.Aliases = slices.DeleteFunc(sorted(e.Aliases, nil), func(alias string) bool { return isID(alias, id) })
	e.Aliases, e.Links = append(wordList(nil), e.Aliases...), append(linkList(nil), sorted(e.Links, nil)...)
	if len(e.DriverOpts) == 0 {
		e.DriverOpts = nil
	}
	if address, err := netip.ParseAddr(e.IPv6Address); err == nil {
		e.IPv6Address = address.String()
	}
	return e
}

// rewiring is the networks that a container leaves, and then those that it joins.
type rewiring struct {
	leave []string
	join  endpoints
}

// rewiring changes nothing unless the state gives networks.
func (w *declared) rewiring(c *container) rewiring {
	r := rewiring{join: maps.Clone(w.Networks)}
	for _, name := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
		switch wanted, listed := w.Networks[name]; {
		case w.Networks == nil, !listed && name == w.NetworkMode:
		case listed && jsonOf(wanted.normalized(c.ID)) == jsonOf(c.NetworkSettings.Networks[name].normalized(c.ID)):
			delete(r.join, name)
		default:
			r.leave = append(r.leave, name)
		}
	}
	return r
}

func (r rewiring) describe() map[string]any {
	changes := map[string]any{}
	for name := range r.join {
		changes[name] = "connected"
	}
	for _, name := range r.leave {
		changes[name] = map[bool]string{true: "reconnected", false: "disconnected"}[changes[name] != nil]
	}
	return changes
}

// rewire puts a container back into the networks that it has left, if it cannot join the new ones.
func (d daemon) rewire(ctx context.Context, c *container, r rewiring) error {
	for _, name := range r.leave {
		if err := d.disconnect(ctx, name, c.ID); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.join)) {
		if err := d.join(ctx, name, c.ID, r.join[name]); err != nil {
			_ = d.disconnect(ctx, name, c.ID) // the daemon may have noted the network all the same
			for _, left := range r.leave {
				_ = d.join(ctx, left, c.ID, c.NetworkSettings.Networks[left]) // the first failure is the one to report
			}
			return err
		}
	}
	return nil
}

func (d daemon) join(ctx context.Context, network, id string, e endpoint) error {
	return d.Post(ctx, "/networks/"+network+"/connect", nil, map[string]any{"Container": id, "EndpointConfig": e})
}

func (d daemon) disconnect(ctx context.Context, network, id string) error {
	return d.Post(ctx, "/networks/"+network+"/disconnect", nil, map[string]any{"Container": id, "Force": true})
}
