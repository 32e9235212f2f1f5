package settings

import (
	"errors"
	"strings"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/resolve"
)

// Address is a host, as configured and unresolved, with a port.
type Address = resolve.Address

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
		a, err := resolve.ParseServer(item, defaultPort)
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
