package proc

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// Stat is what /proc says of a process.
type Stat struct {
	Pid, Parent, Group int
	State              byte // 'T' is stopped, 'Z' is dead but not yet waited for.
	Doomed             bool // Its main thread has been killed, or is exiting.
}

// Of proc_pid_stat(5), counted from the state.
const (
	flagsField   = 6
	pendingField = 28
	dyingFlags   = 0x404 // PF_EXITING and PF_SIGNALED.
)

// ReadStat describes one process.
func ReadStat(pid int) (Stat, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return Stat{}, err
	}
	s := Stat{Pid: pid}
	afterName := data[bytes.LastIndexByte(data, ')')+1:]
	_, err = fmt.Sscanf(string(afterName), " %c %d %d", &s.State, &s.Parent, &s.Group)
	if fields := strings.Fields(string(afterName)); len(fields) > pendingField {
		flags, _ := strconv.ParseUint(fields[flagsField], 10, 64)
		pending, _ := strconv.ParseUint(fields[pendingField], 10, 64)
		s.Doomed = flags&dyingFlags != 0 || pending&(1<<(syscall.SIGKILL-1)) != 0
	}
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

// Sealed reports whether a guard has taken away the process's right to write and open files. Any user can see that.
func Sealed(pid int) bool {
	limits, _ := os.ReadFile(fmt.Sprintf("/proc/%d/limits", pid))
	return len(zeroLimit.FindAll(limits, -1)) == 2
}

var zeroLimit = regexp.MustCompile(`Max (file size|open files) +0 `)

// Members lists the living processes of the child's group.
func (p *Process) Members() []Stat {
	if p == nil {
		return nil
	}
	return living(func(s Stat) bool { return s.Group == p.Pid() })
}

// Tree lists a process and its living descendants, whatever their groups.
func Tree(pid int) []int {
	all := living(func(Stat) bool { return true })
	tree := []int{pid}
	for i := 0; i < len(tree); i++ {
		for _, s := range all {
			if s.Parent == tree[i] {
				tree = append(tree, s.Pid)
			}
		}
	}
	return tree
}

func living(wanted func(Stat) bool) []Stat {
	var found []Stat
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if s, err := ReadStat(pid); err == nil && s.State != 'Z' && wanted(s) {
			found = append(found, s)
		}
	}
	return found
}
