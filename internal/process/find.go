package process

import (
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"slices"
	"strings"
)

const nameNodeClass = "org.apache.hadoop.hdfs.server.namenode.NameNode"

var (
	// ErrNoListener means that nothing in this network namespace listens on the address.
	ErrNoListener = errors.New("nothing on this host listens there")
	// ErrNotVisible means that something listens, but cannot be shown to be the wanted process.
	ErrNotVisible = errors.New("the listener is not a NameNode that this process can see")
)

// FindListener returns the NameNode that accepts connections to ip and port,
// even if it is stopped. It never guesses: a proxy in front of a NameNode, or a
// NameNode whose descriptors we may not read, gives ErrNotVisible.
func FindListener(port int, ip netip.Addr) (*Process, error) {
	return FindListenerMatching(port, ip, isNameNode)
}

// FindListenerMatching is FindListener for the processes that match accepts.
func FindListenerMatching(port int, ip netip.Addr, match func(pid int) (bool, error)) (*Process, error) {
	p, err := findListener(port, ip, match)
	if err != nil {
		return nil, fmt.Errorf("finding the process on %v: %w", netip.AddrPortFrom(ip, uint16(port)), err)
	}
	return p, nil
}

func findListener(port int, ip netip.Addr, match func(pid int) (bool, error)) (*Process, error) {
	socket, err := listeningSocket(port, ip)
	if err != nil {
		return nil, err
	}
	pids, err := allPIDs()
	if err != nil {
		return nil, err
	}
	why := "it is a proxy, or in another PID namespace"
	var doubt error
	for _, pid := range pids {
		var p *Process
		matches, err := match(pid)
		if matches {
			p, err = openIfHolds(pid, socket)
		}
		switch {
		case p != nil:
			return p, nil
		case errors.Is(err, os.ErrPermission) && matches:
			why = fmt.Sprintf("pid %d may be, but belongs to another user; run both as the same user", pid)
		case err != nil && !errors.Is(err, os.ErrPermission) && !errors.Is(err, ErrGone) && !vanished(err):
			doubt = err // Such as a lack of descriptors, which says nothing of what can be seen.
		}
	}
	if doubt != nil {
		return nil, doubt
	}
	return nil, fmt.Errorf("%w: %s", ErrNotVisible, why)
}

// isNameNode reports whether pid is a JVM that runs the NameNode's class.
func isNameNode(pid int) (bool, error) {
	// The name comes first, because reading a command line waits on that process's memory.
	if name, err := os.ReadFile(procPath(pid, "comm")); string(name) != "java\n" {
		return false, err
	}
	// A child between fork and exec looks just like its parent, but has one thread.
	text, err := os.ReadFile(procPath(pid, "stat"))
	if err != nil {
		return false, err
	}
	if stat, err := parseStat(text); err != nil || stat.threads < 2 {
		return false, err
	}
	args, err := os.ReadFile(procPath(pid, "cmdline"))
	return slices.Contains(strings.Split(string(args), "\x00"), nameNodeClass), err
}

func openIfHolds(pid int, socket string) (*Process, error) {
	p, err := OpenPID(pid)
	if err != nil {
		return nil, err
	}
	if held, err := p.holds(socket); !held {
		p.Close()
		return nil, err
	}
	return p, nil
}

// holds stops early: a listener is among the first of perhaps 100,000 descriptors.
func (p *Process) holds(socket string) (bool, error) {
	const batch = 256
	dir, err := p.openFile("fd")
	if err != nil {
		return false, err
	}
	defer dir.Close()
	for {
		names, err := dir.Readdirnames(batch)
		if errors.Is(err, io.EOF) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		for _, name := range names {
			target, err := os.Readlink(procPath(p.PID, "fd/"+name))
			if err != nil && !vanished(err) {
				return false, err
			}
			if target == socket {
				return !p.Exited(), nil
			}
		}
	}
}
