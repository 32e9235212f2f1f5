// Package hostport reads settings that list servers as host[:port].
package hostport

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// MaxServers is the most servers that one setting may list.
const MaxServers = 16

// ParseList returns each distinct entry as host:port. Errors name the key.
func ParseList(key string, entries []string, defaultPort string) ([]string, error) {
	if len(entries) > MaxServers {
		return nil, fmt.Errorf("%s lists %d servers, over the limit of %d", key, len(entries), MaxServers)
	}
	var addresses []string
	for _, entry := range entries {
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port = strings.Trim(entry, "[]"), defaultPort
		}
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || !validHost(host) {
			return nil, fmt.Errorf("%s: %q is not host or host:port; separate servers with commas", key, entry)
		}
		if address := net.JoinHostPort(host, port); !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func validHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || host != "" && !strings.ContainsFunc(host, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".-_", r)
	})
}
