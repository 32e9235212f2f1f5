package process

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
)

// IsLocalAddr reports whether ip belongs to this network namespace.
func IsLocalAddr(ip netip.Addr) (bool, error) {
	if ip.IsLoopback() {
		return true, nil
	}
	addrs, err := net.InterfaceAddrs()
	return slices.ContainsFunc(addrs, func(addr net.Addr) bool {
		network, ok := addr.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	}), err
}

// listeningSocket returns the socket that a connection to ip and port would
// reach, spelt as the links in /proc/PID/fd are.
func listeningSocket(port int, ip netip.Addr) (string, error) {
	bound := map[netip.Addr][]string{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		if err := readListeners(table, port, bound); err != nil && !errors.Is(err, os.ErrNotExist) {
			return "", err
		}
	}
	ip = ip.Unmap().WithZone("")
	inodes := bound[ip]
	if inodes == nil {
		// A wildcard listener here says nothing of an address that is elsewhere.
		if local, err := IsLocalAddr(ip); err != nil {
			return "", err
		} else if !local && !ip.IsUnspecified() {
			return "", ErrNoListener
		}
		if inodes = bound[netip.IPv4Unspecified()]; inodes == nil || ip.Is6() {
			inodes = bound[netip.IPv6Unspecified()]
		}
	}
	switch inodes = slices.Compact(inodes); len(inodes) {
	case 0:
		return "", ErrNoListener
	case 1:
		return "socket:[" + inodes[0] + "]", nil
	}
	return "", fmt.Errorf("%w: %d sockets share the port", ErrNotVisible, len(inodes))
}

// readListeners reads no further than the listeners, which the kernel lists
// before all connections.
func readListeners(table string, port int, bound map[netip.Addr][]string) error {
	const listening, halfOpen = "0A", "03" // Old kernels put the latter among the listeners.
	f, err := os.Open(table)
	if err != nil {
		return err
	}
	defer f.Close()
	suffix := fmt.Sprintf(":%04X", port)
	lines := bufio.NewScanner(f)
	lines.Scan() // The heading.
	for lines.Scan() {
		fields := strings.Fields(lines.Text())
		if len(fields) < 10 || fields[3] != listening && fields[3] != halfOpen {
			break
		}
		if host, ok := strings.CutSuffix(fields[1], suffix); ok && fields[3] == listening {
			ip := parseKernelAddr(host)
			bound[ip] = append(bound[ip], fields[9])
		}
	}
	return lines.Err()
}

// parseKernelAddr decodes an address printed as 32-bit words in the host's byte order.
func parseKernelAddr(text string) netip.Addr {
	raw, _ := hex.DecodeString(text)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	ip, _ := netip.AddrFromSlice(raw)
	return ip.Unmap()
}
