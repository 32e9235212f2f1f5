// Package zookeeper is a ZooKeeper client fit for elections: a [Session] is one
// ZooKeeper session and is never replaced behind the caller's back, every call
// obeys a context, and every error says whether the call may have been applied.
//
// The zk library serves as the codec. Choosing a server, the handshake,
// authentication and watches are done here, beneath it.
package zookeeper

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strings"
	"time"

	"zkfc/internal/resolve"
)

const (
	defaultPort = 2181

	// MaxServers bounds the length of a quorum string.
	MaxServers = 64
)

// Config says how to reach an ensemble. Only Servers and SessionTimeout are required.
type Config struct {
	Servers []string // host:port. Names are resolved anew on every attempt.
	Chroot  string   // Put before every path. It must exist.

	SessionTimeout    time.Duration // What to ask for; the server may grant another.
	SessionTimeoutKey string        // The setting behind it, for error messages.

	ACL  []ACL       // For every znode created. Empty means all rights for the creator.
	Auth []Auth      // Sent on every connection.
	SASL SASL        // Nil means none. See package jaas.
	TLS  *tls.Config // Nil means plain TCP. ServerName defaults to each server's name.

	// FailFast makes Dial give up as soon as every server has failed outright, which
	// suits a command that a person is waiting for. A silent one may only be
	// slow, and is still waited for until the context ends.
	FailFast bool

	// Poll is the pace at which a Watch reads everything again, to catch a lost
	// notification. Zero means ten seconds.
	Poll time.Duration

	Logger *slog.Logger                                                         // Nil is silent.
	Dial   func(ctx context.Context, network, address string) (net.Conn, error) // Nil is net.Dialer's.
}

// ParseQuorum splits a connect string, "host[:port],...[/chroot]".
func ParseQuorum(text string) (servers []string, chroot string, err error) {
	hosts := strings.TrimSpace(text)
	if slash := strings.IndexByte(hosts, '/'); slash >= 0 {
		hosts, chroot = hosts[:slash], hosts[slash:]
		if err := ValidatePath(chroot); err != nil {
			return nil, "", fmt.Errorf("chroot: %w", err)
		}
		chroot = strings.TrimSuffix(chroot, "/")
	}
	for _, entry := range splitList(hosts) {
		server, err := parseServer(entry)
		if err != nil {
			return nil, "", err
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 || len(servers) > MaxServers {
		return nil, "", fmt.Errorf("names %d servers, want 1 to %d", len(servers), MaxServers)
	}
	return servers, chroot, nil
}

func parseServer(entry string) (string, error) {
	if strings.Contains(entry, "${") {
		return "", fmt.Errorf("server %q holds a variable that is not set", entry)
	}
	if at := strings.IndexAny(entry, "; \t\r\n"); at >= 0 {
		return "", fmt.Errorf("server %q holds %q: separate servers with commas", entry, entry[at])
	}
	server, err := resolve.ParseServer(entry, defaultPort)
	if err != nil || server.Port == 0 {
		return "", fmt.Errorf("server %q is not host or host:port with a port from 1 to 65535", entry)
	}
	return server.String(), nil
}

// splitList splits at commas, trims, and drops empty entries.
func splitList(text string) []string {
	var entries []string
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

// ValidatePath reports whether ZooKeeper would accept path.
func ValidatePath(path string) error {
	if path == "/" {
		return nil
	}
	if !strings.HasPrefix(path, "/") {
		return fmt.Errorf("znode path %q does not start with /", path)
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		if name == "" || name == "." || name == ".." {
			return fmt.Errorf("znode path %q has an empty or relative part", path)
		}
	}
	for _, r := range path {
		if r < 0x20 || (r >= 0x7f && r <= 0x9f) || (r >= 0xd800 && r <= 0xf8ff) || r >= 0xfff0 {
			return fmt.Errorf("znode path %q holds the forbidden character %U", path, r)
		}
	}
	return nil
}

// completed checks c and fills in its defaults.
func (c Config) completed() (Config, error) {
	if c.SessionTimeoutKey == "" {
		c.SessionTimeoutKey = "the session timeout"
	}
	if len(c.Servers) == 0 {
		return c, errors.New("no ZooKeeper server is configured")
	}
	if ms := c.SessionTimeout.Milliseconds(); ms < 1 || ms > math.MaxInt32 {
		return c, fmt.Errorf("%s is %v, want 1 to %d ms", c.SessionTimeoutKey, c.SessionTimeout, math.MaxInt32)
	}
	c.Chroot = strings.TrimSuffix(c.Chroot, "/")
	if c.Chroot != "" {
		if err := ValidatePath(c.Chroot); err != nil {
			return c, fmt.Errorf("chroot: %w", err)
		}
	}
	if len(c.ACL) == 0 {
		c.ACL = []ACL{{Perms: PermAll, Scheme: "auth"}}
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Dial == nil {
		c.Dial = new(net.Dialer).DialContext
	}
	return c, nil
}
