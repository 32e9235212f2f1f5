package resolve

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MaxServers is the most DNS or NTP servers that one setting may list.
const MaxServers = 16

// Address is a host, as configured and unresolved, with a port.
type Address struct {
	Host string
	Port int
}

// String returns host:port.
func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// IsZero reports that no address is configured.
func (a Address) IsZero() bool { return a == Address{} }

// ReachedAt replaces a wildcard host, at which nobody can be reached.
func (a Address) ReachedAt(host string) Address {
	ip, _ := netip.ParseAddr(a.Host) // A name gives the zero Addr, which is no wildcard.
	if a.Host == "" || ip.IsUnspecified() {
		a.Host = host
	}
	return a
}

// ParseAddress reads host[:port]. A defaultPort of 0 makes the port required.
func ParseAddress(text string, defaultPort int) (Address, error) {
	switch {
	case strings.Contains(text, "://"):
		return Address{}, fmt.Errorf("%q is a URL; write host:port", text)
	case strings.ContainsAny(text, ",;") || strings.ContainsFunc(text, unicode.IsSpace):
		return Address{}, fmt.Errorf("%q is not one host:port; it holds a separator or white space", text)
	}
	a := Address{Host: strings.Trim(text, "[]"), Port: defaultPort}
	if _, err := netip.ParseAddr(a.Host); err != nil && strings.Contains(text, ":") {
		host, port, err := net.SplitHostPort(text)
		if err != nil {
			return Address{}, fmt.Errorf("%q is not host:port", text)
		}
		n, err := strconv.ParseUint(port, 10, 16)
		if err != nil {
			return Address{}, fmt.Errorf("the port of %q is not a number up to 65535", text)
		}
		a = Address{host, int(n)}
	} else if defaultPort == 0 {
		return Address{}, fmt.Errorf("%q lacks a port", text)
	}
	return a, CheckHost(a.Host)
}

// CheckHost accepts a host name, an IP address, or nothing.
func CheckHost(host string) error {
	if _, err := netip.ParseAddr(host); err == nil {
		return nil
	}
	for _, c := range host {
		if c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(".-_", c) {
			return fmt.Errorf("%q is not a host name: it holds %q", host, c)
		}
	}
	if host != "" && strings.Trim(host, "0123456789") == "" {
		return fmt.Errorf("%q is a number, not a host name; a port follows a colon", host)
	}
	return nil
}

// ParseServer reads an address that is to be dialled.
func ParseServer(text string, defaultPort int) (Address, error) {
	a, err := ParseAddress(text, defaultPort)
	if err == nil && a.Host == "" {
		err = fmt.Errorf("%q lacks a host", text)
	}
	return a, err
}

// ParseServers returns each distinct entry of a setting as host:port. Errors name the key.
func ParseServers(key string, entries []string, defaultPort int) ([]string, error) {
	if len(entries) > MaxServers {
		return nil, fmt.Errorf("%s lists %d servers, over the limit of %d", key, len(entries), MaxServers)
	}
	var addresses []string
	for _, entry := range entries {
		server, err := ParseServer(entry, defaultPort)
		if err != nil || server.Port == 0 {
			return nil, fmt.Errorf("%s: %q is not host or host:port; separate servers with commas", key, entry)
		}
		if !slices.Contains(addresses, server.String()) {
			addresses = append(addresses, server.String())
		}
	}
	return addresses, nil
}
