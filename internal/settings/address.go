package settings

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"zkfc/internal/hadoop/conf"
)

// Address is a host, as configured and unresolved, with a port.
type Address struct {
	Host string
	Port int
}

// String returns host:port.
func (a Address) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// IsZero reports that no address is configured.
func (a Address) IsZero() bool { return a == Address{} }

// reachedAt replaces a wildcard host, at which nobody can be reached.
func (a Address) reachedAt(host string) Address {
	if ip, err := netip.ParseAddr(a.Host); a.Host == "" || err == nil && ip.IsUnspecified() {
		a.Host = host
	}
	return a
}

// parseAddress reads host[:port]. A defaultPort of 0 makes the port required.
func parseAddress(text string, defaultPort int) (Address, error) {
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
	return a, checkHost(a.Host)
}

func checkHost(host string) error {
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

// parseServer reads an address that is to be dialled.
func parseServer(text string, defaultPort int) (Address, error) {
	a, err := parseAddress(text, defaultPort)
	if err == nil && a.Host == "" {
		err = fmt.Errorf("%q lacks a host", text)
	}
	return a, err
}

// address reads one of Hadoop's addresses, which may be written as a URL. A
// blank value gives the zero Address.
func (r *reader) address(v conf.Value, defaultPort int, parse func(string, int) (Address, error)) Address {
	text := r.trimmed(v)
	if text == "" {
		return Address{}
	}
	if _, rest, ok := strings.Cut(text, "://"); ok {
		text, _, _ = strings.Cut(rest, "/")
	}
	a, err := parse(text, defaultPort)
	if err != nil {
		r.note(v.Errorf("%w", err))
	}
	return a
}

var errSemicolon = errors.New("separate the items with commas, not semicolons")

// servers reads items of v as host:port each.
func (r *reader) servers(v conf.Value, items []string, defaultPort int) []string {
	var servers []string
	for _, item := range items {
		a, err := parseServer(item, defaultPort)
		if strings.Contains(item, ";") {
			err = errSemicolon
		}
		if err != nil {
			r.note(v.Errorf("%w", err))
			return nil
		}
		servers = append(servers, a.String())
	}
	return servers
}
