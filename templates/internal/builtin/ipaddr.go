package builtin

import (
	"errors"
	"math/big"
	"net/netip"
	"regexp"
	"strings"

	"github.com/planrun/planrun/templates/internal/value"
)

func networkFilters() table {
	return table{
		"ipaddr":   {params: "query", run: ipaddr, traits: converts},
		"ipwrap":   {run: ipwrap, traits: converts},
		"urlsplit": {params: "query", run: urlsplit, traits: converts},
	}
}

// A cidr is an address in its network. One written without a length is alone in it.
type cidr struct {
	netip.Prefix
	hasLength bool
}

// cidr reports false for what Ansible takes for no address, and fails on the
// rare spellings that only Ansible takes for one.
func (c *call) cidr(v any) (cidr, bool) {
	text := c.asText(v).S
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return cidr{Prefix: netip.PrefixFrom(address, address.BitLen())}, true
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return cidr{prefix, true}, true
	}
	head, _, hasSlash := strings.Cut(text, "/")
	if _, err := netip.ParseAddr(head); err == nil && hasSlash || integer.MatchString(head) {
		c.check(errors.New("write an address as 10.0.0.1 or fd00::1, with a valid length such as /24 if it has one"))
	}
	return cidr{}, false
}

// integer matches what Python might read as one.
var integer = regexp.MustCompile(`^[\s\pZ]*[+-]?\pN[\pN_]*[\s\pZ]*$`)

func (n cidr) hostBits() uint { return uint(n.Addr().BitLen() - n.Bits()) }

func (n cidr) size() *big.Int { return new(big.Int).Lsh(big.NewInt(1), n.hostBits()) }

// nth counts from the network's first address, or back from its end. The result is not valid outside it.
func (n cidr) nth(index *big.Int) netip.Addr {
	if index.Sign() < 0 {
		index = new(big.Int).Add(index, n.size())
	}
	if index.Sign() < 0 || index.Cmp(n.size()) >= 0 {
		return netip.Addr{}
	}
	first := n.Masked().Addr().AsSlice()
	sum := new(big.Int).SetBytes(first)
	address, _ := netip.AddrFromSlice(sum.Add(sum, index).FillBytes(first))
	return address
}

func (n cidr) netmask() netip.Addr {
	ones := netip.MustParseAddr("255.255.255.255")
	if n.Addr().Is6() {
		ones = netip.MustParseAddr("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff")
	}
	return netip.PrefixFrom(ones, n.Bits()).Masked().Addr()
}

// address writes an address, and with it the length of n if withLength is set.
func (c *call) address(address netip.Addr, n cidr, withLength bool) any {
	if netip.MustParsePrefix("::/96").Contains(address) && !netip.MustParsePrefix("::/112").Contains(address) {
		c.check(errors.New("IPv4-compatible IPv6 addresses are not supported"))
	}
	if withLength {
		return value.Data(netip.PrefixFrom(address, n.Bits()).String())
	}
	return value.Data(address.String())
}

func ipaddr(c *call) (any, error) {
	query := c.print(c.or("query", value.Text{})).S
	if !isA[*value.List](c.in) {
		return c.queryAddress(c.in, query), nil
	}
	var kept []any
	for _, item := range c.items() {
		if answer := c.queryAddress(item, query); c.truth(answer) {
			kept = append(kept, c.made(answer))
		}
	}
	return value.NewList(kept), nil
}

// queryAddress answers false or null where Ansible does.
func (c *call) queryAddress(v any, query string) any {
	n, ok := c.cidr(v)
	if !ok {
		return false
	}
	network := n.Masked().Addr()
	isNetwork := n.Addr() == network && n.hostBits() > 0
	only := func(condition bool, address netip.Addr, withLength bool) any {
		if !condition {
			return nil
		}
		return c.address(address, n, withLength)
	}
	switch query {
	case "":
		return c.address(n.Addr(), n, n.hasLength)
	case "address":
		return only(!isNetwork || n.Addr().Is6() || n.hostBits() == 1, n.Addr(), false)
	case "broadcast":
		return only(n.hostBits() > 1, n.nth(big.NewInt(-1)), false)
	case "host":
		return only(!isNetwork || n.hostBits() == 1, n.Addr(), true)
	case "net":
		return only(isNetwork, network, true)
	case "netmask":
		return c.address(n.netmask(), n, false)
	case "network":
		return c.address(network, n, false)
	case "prefix":
		return int64(n.Bits())
	case "subnet":
		return c.address(network, n, true)
	}
	if index, ok := indexIn(query); ok {
		if n.hostBits() == 0 {
			return c.address(n.Addr(), n, n.hasLength)
		}
		if address := n.nth(index); address.IsValid() {
			return c.address(address, n, true)
		}
		return false
	}
	outer, err := netip.ParsePrefix(query)
	if err != nil {
		c.check(errors.New(`the query must be a number, a network such as 10.0.0.0/8, or one of "address", ` +
			`"broadcast", "host", "net", "netmask", "network", "prefix" and "subnet"`))
	}
	if outer.Contains(n.Addr()) && outer.Bits() <= n.Bits() {
		return v
	}
	return nil
}

func indexIn(query string) (*big.Int, bool) {
	const longest = len("-340282366920938463463374607431768211456")
	if len(query) > longest {
		return nil, false
	}
	return new(big.Int).SetString(query, 10)
}

// ipwrap puts IPv6 addresses in brackets, and leaves other text as it is.
func ipwrap(c *call) (any, error) {
	wrap := func(v any) any {
		n, ok := c.cidr(v)
		if !ok || n.Addr().Is4() {
			return v
		}
		address, length, _ := strings.Cut(c.asText(c.address(n.Addr(), n, n.hasLength)).S, "/")
		return c.made(value.Data(strings.TrimSuffix("["+address+"]/"+length, "/")))
	}
	if !isA[*value.List](c.in) {
		return wrap(c.in), nil
	}
	var wrapped []any
	for _, item := range c.items() {
		wrapped = append(wrapped, wrap(item))
	}
	return value.NewList(wrapped), nil
}
