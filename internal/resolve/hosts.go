package resolve

import (
	"cmp"
	"context"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const getentTimeout = 2 * time.Second

// hostTable is text in the format of hosts(5), which getent also prints.
type hostTable []hostEntry

type hostEntry struct {
	ip    netip.Addr
	names []string
}

func parseHosts(text []byte) (table hostTable) {
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 {
			if ip, err := netip.ParseAddr(words[0]); err == nil {
				table = append(table, hostEntry{ip.Unmap(), words[1:]})
			}
		}
	}
	return table
}

func (t hostTable) named(host string) hostTable {
	host = strings.TrimSuffix(host, ".")
	return slices.DeleteFunc(t, func(e hostEntry) bool {
		return !slices.ContainsFunc(e.names, func(name string) bool { return strings.EqualFold(name, host) })
	})
}

// addrs puts IPv4 first, as the JVM does.
func (t hostTable) addrs() (addrs []netip.Addr) {
	for _, e := range t {
		if !slices.Contains(addrs, e.ip) {
			addrs = append(addrs, e.ip)
		}
	}
	slices.SortStableFunc(addrs, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
	return addrs
}

func (t hostTable) nameOf(ip netip.Addr) string {
	if i := slices.IndexFunc(t, func(e hostEntry) bool { return e.ip == ip }); i >= 0 {
		return t[i].names[0]
	}
	return ""
}

func (r Resolver) etc(file string) string { return filepath.Join(cmp.Or(r.root, "/"), "etc", file) }

func (r Resolver) hostsFile() hostTable {
	text, _ := os.ReadFile(r.etc("hosts"))
	return parseHosts(text)
}

// askOtherSources reaches sssd, LDAP and the like, which only libc can consult.
// libc would also ask resolv.conf's servers, so ha.dns.servers turns this off.
func (r Resolver) askOtherSources(ctx context.Context, database, key string) hostTable {
	if r.HasOwnServers() {
		return nil
	}
	nsswitch, _ := os.ReadFile(r.etc("nsswitch.conf"))
	if !namesOtherSources(string(nsswitch)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, getentTimeout)
	defer cancel()
	output, _ := exec.CommandContext(ctx, "getent", database, "--", key).Output()
	return parseHosts(output)
}

func namesOtherSources(nsswitch string) bool {
	for line := range strings.Lines(nsswitch) {
		line, _, _ = strings.Cut(line, "#")
		if sources, ok := strings.CutPrefix(strings.TrimSpace(line), "hosts:"); ok {
			return slices.ContainsFunc(strings.Fields(sources), func(word string) bool {
				return word != "files" && word != "dns" && !strings.ContainsAny(word, "[=]")
			})
		}
	}
	return false
}
