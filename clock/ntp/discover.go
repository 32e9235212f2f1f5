package ntp

import (
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"zkfc/internal/resolve"
)

const (
	ntpPort = 123
	// maxDiscoveryFiles ends a loop of includes.
	maxDiscoveryFiles = 256
)

// Discover returns the servers, as host:port, of the first of chrony, ntpd and
// systemd-timesyncd whose configuration under root names any.
func Discover(root string) []string {
	for _, file := range []string{"/etc/chrony/chrony.conf", "/etc/chrony.conf", "/etc/ntpsec/ntp.conf", "/etc/ntp.conf"} {
		d := discovery{root: root}
		d.readDirectives(file)
		if len(d.servers) > 0 {
			return d.servers
		}
	}
	d := discovery{root: root}
	d.readTimesyncd()
	return d.servers
}

type discovery struct {
	root    string
	files   int
	servers []string
}

// add leaves out this host and ntpd's reference clocks (127.127.x.x): a local
// daemon reads the very clock that is in question.
func (d *discovery) add(host, port string) {
	ip, _ := netip.ParseAddr(host)
	address := net.JoinHostPort(host, port)
	if !ip.IsLoopback() && host != "localhost" && len(d.servers) < resolve.MaxServers && !slices.Contains(d.servers, address) {
		d.servers = append(d.servers, address)
	}
}

// lines returns the lines of the files that match, in order, without comments.
func (d *discovery) lines(pattern string) (lines []string) {
	paths, _ := filepath.Glob(filepath.Join(d.root, pattern))
	for _, path := range paths {
		d.files++
		if d.files > maxDiscoveryFiles {
			break
		}
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			lines = append(lines, line)
		}
	}
	return lines
}

// readDirectives reads the syntax that chrony and ntpd share.
func (d *discovery) readDirectives(pattern string) {
	for _, line := range d.lines(pattern) {
		words := slices.DeleteFunc(strings.Fields(line), func(word string) bool { return word == "-4" || word == "-6" })
		if len(words) < 2 {
			continue
		}
		switch directive := strings.ToLower(words[0]); directive {
		case "server", "pool", "peer":
			port := strconv.Itoa(ntpPort)
			if i := slices.Index(words, "port"); i > 1 && i+1 < len(words) {
				port = words[i+1]
			}
			d.add(words[1], port)
		case "include", "includefile":
			if !filepath.IsAbs(words[1]) {
				words[1] = filepath.Join(filepath.Dir(pattern), words[1])
			}
			d.readDirectives(words[1])
		case "confdir":
			d.readDirectories(words[1:], "*.conf")
		case "sourcedir":
			d.readDirectories(words[1:], "*.sources")
		}
	}
}

func (d *discovery) readDirectories(dirs []string, pattern string) {
	for _, dir := range dirs {
		d.readDirectives(filepath.Join(dir, pattern))
	}
}

// readTimesyncd follows systemd: assignments add up, and an empty one clears the list.
func (d *discovery) readTimesyncd() {
	lists := map[string][]string{}
	for _, pattern := range []string{
		"/etc/systemd/timesyncd.conf", "/usr/lib/systemd/timesyncd.conf.d/*.conf",
		"/run/systemd/timesyncd.conf.d/*.conf", "/etc/systemd/timesyncd.conf.d/*.conf",
	} {
		for _, line := range d.lines(pattern) {
			key, value, _ := strings.Cut(line, "=")
			key = strings.TrimSpace(key)
			if hosts := strings.Fields(value); len(hosts) > 0 {
				lists[key] = append(lists[key], hosts...)
			} else {
				delete(lists, key)
			}
		}
	}
	hosts := lists["NTP"]
	if len(hosts) == 0 {
		hosts = lists["FallbackNTP"]
	}
	for _, host := range hosts {
		d.add(host, strconv.Itoa(ntpPort))
	}
}
