package offline

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
)

//go:embed debian.yaml
var debianGrains []byte

// firstAddress is the address in debian.yaml. Each further profile has the next.
const firstAddress = "192.0.2.10"

// Profile is an imagined node. Role and Provider may be empty, and Grains nil.
type Profile struct {
	Role, Provider top.Variant
	ID             string // in place of the one made from the role and the provider, or given in Grains
	// Grains replace those of the same name of a Debian host. A whole set, known by its saltversion, replaces all.
	Grains *value.Dict
}

// String returns a name such as node/gce.
func (p Profile) String() string { return strings.Trim(p.Role.Name+"/"+p.Provider.Name, "/") }

// Unnamed is what reports call the one profile of a tree that has no matrix.
const Unnamed = "default"

// Name is String for a report.
func (p Profile) Name() string { return cmp.Or(p.String(), Unnamed) }

// Profiles returns each role on each provider. Where a matrix has no roles or no providers, the profiles have none.
func Profiles(matrix top.Matrix) []Profile {
	orNone := func(variants []top.Variant) []top.Variant {
		if len(variants) == 0 {
			return []top.Variant{{}}
		}
		return variants
	}
	var profiles []Profile
	for _, role := range orNone(matrix.Roles) {
		for _, provider := range orNone(matrix.Providers) {
			profiles = append(profiles, Profile{Role: role, Provider: provider})
		}
	}
	return profiles
}

func (p Profile) number() int { return p.Role.Offset + p.Provider.Offset }

func (p Profile) address() string {
	address := netip.MustParseAddr(firstAddress)
	for range p.number() {
		address = address.Next()
	}
	return address.String()
}

// AllGrains returns the grains of the profile's node.
func (p Profile) AllGrains() (*value.Dict, error) {
	grains := value.NewDict()
	if !p.Grains.Has("saltversion") {
		id := "node"
		if name := p.String(); name != "" {
			id = strings.ReplaceAll(name, "/", "-")
		}
		debian, err := codec.LoadYAML("debian.yaml", bytes.ReplaceAll(debianGrains, []byte(firstAddress), []byte(p.address())))
		if err != nil {
			return nil, err
		}
		grains = value.NewDict("id", id, "host", id, "nodename", id, "localhost", id, "fqdn", id+".example.net")
		grains.Update(debian.(*value.Dict))
		grains.Set(nodefacts.Grain, nodefacts.GrainOf(p.number(), []string{p.address()}))
	}
	grains.Update(p.Provider.Grains)
	grains.Update(p.Role.Grains)
	grains.Update(p.Grains)
	if p.ID != "" {
		grains.Set("id", p.ID)
	}
	if p.Role.Name != "" && !p.Role.Grains.Has("roles") {
		grains.Set("roles", value.NewList(p.Role.Name))
	}
	if p.Provider.Name != "" && !p.Provider.Grains.Has("cloud") {
		grains.Set("cloud", p.Provider.Name)
	}
	return grains, nil
}

// findVariant returns the role or provider called name. Without a matrix, any name will do.
func findVariant(what, name string, known []top.Variant) (top.Variant, error) {
	if name = strings.TrimSpace(name); name == "" || len(known) == 0 {
		return top.Variant{Name: name}, nil
	}
	if at := slices.IndexFunc(known, func(v top.Variant) bool { return strings.EqualFold(v.Name, name) }); at >= 0 {
		return known[at], nil
	}
	names := make([]string, len(known))
	for i, v := range known {
		names[i] = v.Name
	}
	return top.Variant{}, fmt.Errorf("the matrix has no %s %q, only %s%s", what, name, strings.Join(names, ", "), suggest.DidYouMean(name, names))
}
