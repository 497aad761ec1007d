// Package hosts has the states that edit /etc/hosts.
package hosts

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

// Definitions lists the host functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{Name: "host.present", Summary: "Gives addresses a name in /etc/hosts.", Reach: state.Files,
			New: func() state.Function { return &present{} }},
		{Name: "host.absent", Summary: "Takes a name from addresses in /etc/hosts.", Reach: state.Files,
			New: func() state.Function { return &absent{} }},
		{Name: "host.only", Summary: "Gives an address exactly these names in /etc/hosts.", Reach: state.Files,
			New: func() state.Function { return &only{} }},
	}
}

func update(env *state.Env, change func(*edit.Text, []*entry)) (state.Plan, error) {
	path, err := edit.Configured(env, "hosts.file", "/etc/hosts")
	if err != nil {
		return state.Plan{}, err
	}
	return edit.File(env, path, func(text *edit.Text) error {
		change(text, entries(text))
		return nil
	})
}

func parseAddresses(argument string, texts ...string) ([]netip.Addr, error) {
	addresses := make([]netip.Addr, len(texts))
	for i, text := range texts {
		text = strings.TrimSpace(text)
		address, err := netip.ParseAddr(text)
		if err != nil || edit.Word(argument, text) != nil {
			return nil, arguments.Invalid(argument, "%q is not an IP address", text)
		}
		addresses[i] = address
	}
	return addresses, nil
}

type absent struct {
	Name string   `arg:"name" doc:"The host name."`
	IP   []string `arg:"ip,required" doc:"An address, or a list of them."`
}

func (a *absent) parse() (name string, addresses []netip.Addr, err error) {
	name = strings.TrimSpace(a.Name)
	addresses, err = parseAddresses("ip", a.IP...)
	return name, addresses, cmp.Or(err, edit.Word("name", name))
}

func (a *absent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name, addresses, err := a.parse()
	if err != nil {
		return state.Plan{}, err
	}
	return update(env, func(_ *edit.Text, all []*entry) {
		for _, e := range all {
			if slices.Contains(addresses, e.address) {
				e.remove(name)
			}
		}
	})
}

type present struct {
	absent
	Comment string `arg:"comment" doc:"A comment at the end of the line."`
	Clean   bool   `arg:"clean" doc:"Take the name from every other address."`
}

func (p *present) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name, addresses, err := p.parse()
	comment := strings.TrimSpace(p.Comment)
	if err := cmp.Or(err, edit.OneLine("comment", comment)); err != nil {
		return state.Plan{}, err
	}
	return update(env, func(text *edit.Text, all []*entry) {
		for _, e := range all {
			switch {
			case slices.Contains(addresses, e.address) || !e.has(name):
			case p.Clean:
				e.remove(name)
			default:
				env.NoteQuoting("%s also has the address %s, which clean: True would remove", name, e.address)
			}
		}
		for _, address := range addresses {
			at := slices.IndexFunc(all, func(e *entry) bool { return e.address == address && e.has(name) })
			if at < 0 {
				at = slices.IndexFunc(all, func(e *entry) bool { return e.address == address })
				if at < 0 {
					at, all = len(all), append(all, newEntry(text, address))
				}
				all[at].setNames(append(all[at].names, name))
			}
			if comment != "" {
				all[at].setComment(comment)
			}
		}
	})
}

type only struct {
	Name      string   `arg:"name" doc:"The address."`
	Hostnames []string `arg:"hostnames,required" doc:"Its names in order; none removes the address."`
}

func (o *only) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	addresses, err := parseAddresses("name", o.Name)
	want := strings.Fields(strings.Join(o.Hostnames, " "))
	if err := cmp.Or(err, edit.OneLine("hostnames", o.Hostnames...), edit.Word("hostnames", want...)); err != nil {
		return state.Plan{}, err
	}
	return update(env, func(text *edit.Text, all []*entry) {
		own := slices.DeleteFunc(all, func(e *entry) bool { return e.address != addresses[0] })
		var names []string
		for _, e := range own {
			names = append(names, e.names...)
		}
		if slices.Equal(names, want) {
			return
		}
		if len(own) == 0 {
			own = append(own, newEntry(text, addresses[0]))
		}
		own[0].setNames(want)
		for _, e := range own[1:] {
			e.line.Drop()
		}
	})
}
