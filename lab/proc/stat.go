package proc

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Stat is what /proc says of a process.
type Stat struct {
	Pid, Parent, Group int
	State              byte // 'T' is stopped, 'Z' is dead but not yet waited for.
}

// ReadStat describes one process.
func ReadStat(pid int) (Stat, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return Stat{}, err
	}
	s := Stat{Pid: pid}
	afterName := data[bytes.LastIndexByte(data, ')')+1:]
	_, err = fmt.Sscanf(string(afterName), " %c %d %d", &s.State, &s.Parent, &s.Group)
	return s, err
}

// StatusField returns one value of /proc/PID/status, such as that of "VmRSS".
func StatusField(pid int, name string) (string, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(data)) {
		if value, ok := strings.CutPrefix(line, name+":"); ok {
			return strings.TrimSpace(value), nil
		}
	}
	return "", fmt.Errorf("process %d has no %s", pid, name)
}

// Members lists the living processes of the child's group.
func (p *Process) Members() []Stat {
	if p == nil {
		return nil
	}
	var members []Stat
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if s, err := ReadStat(pid); err == nil && s.Group == p.Pid() && s.State != 'Z' {
			members = append(members, s)
		}
	}
	return members
}
