package wire

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/base/sets"

	"google.golang.org/grpc/metadata"
)

var errNoAddress = errors.New("no master is given: pass --master HOST:PORT")

// Addresses reads lists of HOST:PORT, each of which may hold several, separated by commas.
func Addresses(lists []string) ([]string, error) {
	var addresses []string
	for address := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		address = strings.TrimSpace(address)
		if address == "" {
			continue
		}
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" || strings.ContainsAny(host, " \t/@") {
			return nil, fmt.Errorf("the master address %q is not HOST:PORT: write it as master.example.com:4515", address)
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, errNoAddress
	}
	return addresses, nil
}

// IsLoopback reports whether a HOST or a HOST:PORT leads to the machine that dials it.
func IsLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	ip := net.ParseIP(host)
	return strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

// addressList is the masters that a Conn knows. Its slices are replaced, never changed.
type addressList struct {
	given, learned []string
	order          []string // both, in the order in which to try them
}

func newAddressList(given []string) addressList {
	b := addressList{given: given}
	b.setLearned(nil)
	return b
}

// setLearned draws a new order, which is what spreads a fleet over its masters.
func (b *addressList) setLearned(addresses []string) {
	b.learned, b.order = sets.Union(addresses), sets.Union(b.given, addresses)
	rand.Shuffle(len(b.order), func(i, j int) { b.order[i], b.order[j] = b.order[j], b.order[i] })
}

// demote makes a master the last to be tried.
func (b *addressList) demote(address string) {
	if slices.Contains(b.order, address) {
		b.order = append(sets.Without(b.order, address), address)
	}
}

// learn only adds, since any answer has the header, even that of a master which is far behind.
func (c *Conn) learn(header metadata.MD) {
	addresses, err := Addresses(header.Get(MastersHeader))
	if err != nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if all := sets.Union(c.masters.learned, addresses); len(all) > len(c.masters.learned) {
		c.masters.setLearned(all)
	}
}

// Learned returns the masters that are known from answers or from SetLearned, sorted.
func (c *Conn) Learned() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.masters.learned
}

// SetLearned replaces the masters that were learned. Those given to Dial stay.
func (c *Conn) SetLearned(addresses []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Equal(sets.Union(addresses), c.masters.learned) {
		c.masters.setLearned(addresses)
	}
}

// Masters returns all the masters that are known, sorted.
func (c *Conn) Masters() []string { return sets.Union(c.others(&link{})) }

// others lists the masters to try in place of l's, in order.
func (c *Conn) others(l *link) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return sets.Without(c.masters.order, l.address)
}

// Spread asks the master in use for the others, and moves to a random one of them all. Calls under way may fail.
func (c *Conn) Spread(ctx context.Context) {
	c.mu.Lock()
	l := c.current
	c.mu.Unlock()
	if l == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	c.learn(l.probe(ctx))
	if rand.N(len(c.others(l))+1) > 0 {
		l.drop(errors.New("moved to another master"))
	}
}
