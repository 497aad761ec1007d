package enrol

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
)

// maxHosts bounds one run.
const maxHosts = 10_000

// ssh hands these to a shell if the user has a ProxyCommand, so they have nothing that a shell or ssh would act on.
var (
	hostSyntax = regexp.MustCompile(`^\w[\w.-]{0,252}$`)
	userSyntax = regexp.MustCompile(`^\w[\w.@-]{0,252}$`)
)

// Host is a machine to enrol, as the user has described it.
type Host struct {
	Name     string // for ssh, which may know it as an alias
	User     string // if empty, ssh chooses
	Port     string // likewise
	ID       string
	Roles    []string
	Provider string
	Pos      diag.Pos // empty for an argument
}

// ParseHost reads [USER@]HOST[:PORT].
func ParseHost(text string) (Host, error) {
	h := Host{Name: strings.TrimSpace(text)}
	if at := strings.LastIndex(h.Name, "@"); at > 0 {
		h.User, h.Name = h.Name[:at], h.Name[at+1:]
	}
	if name, port, err := net.SplitHostPort(h.Name); err == nil && port != "" {
		h.Name, h.Port = name, port
	} else if strings.HasPrefix(h.Name, "[") && strings.HasSuffix(h.Name, "]") {
		h.Name = h.Name[1 : len(h.Name)-1]
	}
	if address, err := netip.ParseAddr(h.Name); (err != nil || address.Zone() != "") && !hostSyntax.MatchString(h.Name) {
		return h, fmt.Errorf("%.80q is not a host: write a name or an IP address, as in web1, admin@10.0.0.5 or web1:2222", text)
	}
	return h, nil
}

// String returns the host as ParseHost reads it.
func (h Host) String() string {
	text := h.Name
	if h.Port != "" {
		text = net.JoinHostPort(h.Name, h.Port)
	}
	if h.User != "" {
		text = h.User + "@" + text
	}
	return text
}

// Complete gives each host the roles of defaults beside its own, and its provider and user if it has none.
// The ID is never the machine's to choose, since the token vouches for it. The error is a diag.List.
func Complete(hosts []Host, defaults Host) error {
	if len(hosts) > maxHosts {
		return diag.List{diag.At(hosts[maxHosts].Pos, "past the limit of %d hosts in one run", maxHosts)}
	}
	var problems diag.List
	machines, ids := map[string]*Host{}, map[string]*Host{}
	for i := range hosts {
		h := &hosts[i]
		h.ID, h.Provider, h.User = cmp.Or(h.ID, strings.TrimSuffix(h.Name, ".")), cmp.Or(h.Provider, defaults.Provider), cmp.Or(h.User, defaults.User)
		roles := []string{}
		for _, role := range slices.Concat(h.Roles, defaults.Roles) {
			if role = strings.TrimSpace(role); !slices.Contains(roles, role) {
				roles = append(roles, role)
			}
		}
		h.Roles = roles
		machine := strings.ToLower(h.Name) + " " + h.Port
		switch err := h.check(); {
		case err != nil:
			problems = append(problems, diag.At(h.Pos, "%s: %w", h.Name, err))
		case machines[machine] != nil:
			problems = append(problems, diag.At(h.Pos, "the host %s is given twice%s", h.Name, machines[machine].also()))
		case ids[h.ID] != nil:
			problems = append(problems, diag.At(h.Pos, "%s and %s would both have the ID %s%s", ids[h.ID], h, h.ID, ids[h.ID].also()))
		default:
			machines[machine], ids[h.ID] = h, h
		}
	}
	return problems[:min(len(problems), maxProblems)].Err()
}

func (h Host) also() string {
	if h.Pos.Line == 0 {
		return ""
	}
	return fmt.Sprintf("; see line %d", h.Pos.Line)
}

func (h Host) check() error {
	if h.User != "" && !userSyntax.MatchString(h.User) {
		return fmt.Errorf("%.80q is not the name of a user", h.User)
	}
	if port, err := strconv.ParseUint(h.Port, 10, 16); h.Port != "" && (err != nil || port == 0) {
		return fmt.Errorf("the port %.80q is not a number from 1 to 65535", h.Port)
	}
	err := wire.CheckName("node ID", h.ID)
	if err != nil && h.ID == h.Name {
		return errors.New("this name cannot be a node's ID: give one with --id, or in the column id")
	}
	for _, role := range h.Roles {
		err = cmp.Or(err, wire.CheckName("role", role))
	}
	if h.Provider != "" {
		err = cmp.Or(err, wire.CheckName("provider", h.Provider))
	}
	return err
}
