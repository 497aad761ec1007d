package calls

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"kmaster/internal/base/durable"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

const serialsVersion = 1

func lookupFunctions() map[string]function {
	return map[string]function{"dig.A": lookup("ip4"), "dig.AAAA": lookup("ip6"), "dnsutil.A": lookup("ip4"), "dnsutil.AAAA": lookup("ip6")}
}

// lookup sorts the addresses, so that a server that rotates them does not change a file on every run. A server that
// does not answer is an error: an empty list would take the addresses out of the file.
func lookup(family string) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		var name, server string
		if err := args.Unpack("host", &name, "nameserver?", &server); err != nil {
			return nil, err
		}
		resolver := net.DefaultResolver
		if server != "" {
			if _, _, err := net.SplitHostPort(server); err != nil {
				server = net.JoinHostPort(server, "53")
			}
			resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, server)
			}}
		}
		// As with dig, the search list does not apply.
		found, err := resolver.LookupNetIP(ctx, family, strings.TrimSuffix(name, ".")+".")
		_, otherFamily := errors.AsType[*net.AddrError](err)
		if failure, ok := errors.AsType[*net.DNSError](err); otherFamily || (ok && failure.IsNotFound) {
			err = nil
		}
		slices.SortFunc(found, netip.Addr.Compare)
		texts := make([]string, len(found))
		for i, address := range found {
			texts[i] = address.Unmap().String()
		}
		return value.Strings(texts), err
	}
}

// serials is the file that keeps the serial numbers of DNS zones.
type serials struct {
	Version int            `json:"version"`
	Zones   map[string]int `json:"zones"`
}

func readSerials(name string) (*serials, error) {
	kept := &serials{serialsVersion, map[string]int{}}
	data, err := os.ReadFile(name)
	if err == nil {
		err = json.Unmarshal(data, kept)
	}
	switch {
	case kept.Version > serialsVersion:
		return nil, durable.CheckVersion(name, "kminion", kept.Version, serialsVersion)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s: %w", name, err)
	case kept.Version != serialsVersion || kept.Zones == nil:
		return nil, fmt.Errorf("%s is damaged", name)
	}
	return kept, nil
}

// serial is dnsutil.serial. It carries on from the grain in which Salt kept the number.
func (n *Node) serial(_ context.Context, args jinja.Args) (answer value.Value, err error) {
	var zone string
	var update bool
	if err := args.Unpack("zone?", &zone, "update?", &update); err != nil {
		return nil, err
	}
	name := filepath.Join(n.DataDir, "dns-serials")
	if n.serials == nil {
		if n.serials, err = readSerials(name); err != nil {
			return nil, err
		}
	}
	inherited, _ := strconv.Atoi(value.Str(n.Grains.Get(strings.TrimSuffix("dnsserial_"+zone, "_")))) // 0 if there is none
	year, month, day := time.Now().Date()
	current, first := max(n.serials.Zones[zone], inherited), year*1e6+int(month)*1e4+day*100+1
	if update || current == 0 {
		current = max(current+1, first)
	}
	if update {
		n.serials.Zones[zone] = current
	}
	if !update || n.DryRun {
		return strconv.Itoa(current), nil
	}
	data, err := json.Marshal(n.serials)
	if err != nil {
		return nil, err
	}
	return strconv.Itoa(current), durable.WriteFile(name, data, 0o600)
}
