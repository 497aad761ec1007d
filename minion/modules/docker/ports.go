package docker

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// portRange reads a port or a range of them.
func portRange(text string) (ports []string, err error) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	from, fromErr := strconv.ParseUint(first, 10, 16)
	to, toErr := strconv.ParseUint(last, 10, 16)
	if fromErr != nil || toErr != nil || from > to {
		return nil, fmt.Errorf("%q is not a port or a range of ports; YAML reads 22:22 as a number unless it is in quotes", text)
	}
	for port := from; port <= to; port++ {
		ports = append(ports, strconv.FormatUint(port, 10))
	}
	return ports, nil
}

// containerPorts is portRange with the protocol behind each port.
func containerPorts(text string) ([]string, error) {
	text, protocol, _ := strings.Cut(text, "/")
	protocol = cmp.Or(strings.ToLower(protocol), "tcp")
	if !slices.Contains([]string{"tcp", "udp", "sctp"}, protocol) {
		return nil, fmt.Errorf("%q is not tcp, udp or sctp", protocol)
	}
	ports, err := portRange(text)
	for i := range ports {
		ports[i] += "/" + protocol
	}
	return ports, err
}

type portSet map[string]struct{}

func (s *portSet) UnmarshalValue(v value.Value) error {
	*s = portSet{}
	for _, item := range itemsOf(v) {
		ports, err := containerPorts(value.Str(item))
		if err != nil {
			return err
		}
		for _, port := range ports {
			(*s)[port] = struct{}{}
		}
	}
	return nil
}

type portBinding struct {
	HostIP   string `json:"HostIp"`
	HostPort string
}

type portBindings map[string][]portBinding

func (b *portBindings) UnmarshalValue(v value.Value) error {
	*b = portBindings{}
	if byPort, ok := v.(*value.Dict); ok {
		var err error
		for inside, outside := range byPort.All() {
			hosts, isList := value.AsSequence(outside)
			if !isList {
				hosts = []value.Value{cmp.Or[value.Value](outside, "")}
			}
			for _, port := range hosts {
				err = errors.Join(err, b.add(value.Str(port)+":"+value.Str(inside)))
			}
		}
		return err
	}
	for _, item := range itemsOf(v) {
		if err := b.add(value.Str(item)); err != nil {
			return err
		}
	}
	return nil
}

func (b *portBindings) add(text string) error {
	parts := append([]string{"", ""}, strings.Split(text, ":")...)
	last := len(parts) - 1
	address := strings.Trim(strings.Join(parts[2:max(last-1, 2)], ":"), "[]")
	if _, err := netip.ParseAddr(address); err != nil && address != "" {
		return fmt.Errorf("%q is not an IP address", address)
	}
	inside, err := containerPorts(parts[last])
	outside := make([]string, len(inside))
	if err == nil && parts[last-1] != "" {
		outside, err = portRange(parts[last-1])
	}
	if err != nil {
		return err
	} else if len(outside) != len(inside) {
		return fmt.Errorf("the two ranges of %s differ in length", text)
	}
	for i, port := range inside {
		(*b)[port] = append((*b)[port], portBinding{address, outside[i]})
	}
	return nil
}
