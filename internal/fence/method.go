package fence

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// MaxMethods bounds the length of the list.
const MaxMethods = 32

// Method describes one entry of the list.
type Method struct {
	// Name is safe to log: it leaves out a command's arguments, which may hold a password.
	Name string
	// NoOp is set if the method can succeed without having fenced anything.
	NoOp bool
}

// method is an entry of the list and the means to run it.
type method struct {
	name   string
	effect effect // In an automatic failover.
	action action
}

// Parse reads the value of dfs.ha.fencing.methods: one method a line, with # comments.
func Parse(text string) (*Fencer, error) {
	// Compiled here and not at start-up, which most commands would pay for nothing.
	syntax := regexp.MustCompile(`^([a-zA-Z0-9.$]+)(?:\((.+)\))?$`)
	f := &Fencer{}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		position := len(f.methods) + 1
		if position > MaxMethods {
			return nil, fmt.Errorf("more than %d fencing methods", MaxMethods)
		}
		parts := syntax.FindStringSubmatch(line)
		if parts == nil {
			return nil, fmt.Errorf("fencing method %d is not of the form name or name(argument); write one method a line, and mind that # starts a comment anywhere", position)
		}
		m, err := parseMethod(parts[1], parts[2])
		if err != nil {
			return nil, fmt.Errorf("fencing method %d: %w", position, err)
		}
		f.methods = append(f.methods, m)
	}
	if len(f.methods) == 0 {
		return nil, ErrNoMethods
	}
	return f, nil
}

func parseMethod(name, argument string) (method, error) {
	switch name {
	case "shell", "org.apache.hadoop.ha.ShellCommandFencer":
		return parseShell(argument)
	case "sshfence", "org.apache.hadoop.ha.SshFenceByTcpPort":
		return parseSSH(argument)
	case "powershell", "org.apache.hadoop.ha.PowerShellFencer":
		return method{}, errors.New("powershell needs Windows; use sshfence or shell(COMMAND)")
	default:
		return method{}, fmt.Errorf("%q is neither shell nor sshfence, and a Java class cannot be loaded without a JVM; "+
			"call it from a script and configure shell(/path/to/script), which finds the node in $target_host and $target_port", name)
	}
}

func parseSSH(argument string) (method, error) {
	user, portText, hasPort := strings.Cut(argument, ":")
	port, err := strconv.ParseUint(portText, 10, 16)
	if !hasPort {
		port, err = defaultSSHPort, nil
	}
	if err != nil || port == 0 || strings.ContainsAny(user, "(), \t") {
		return method{}, errors.New("want sshfence, sshfence(USER), sshfence(USER:PORT) or sshfence(:PORT), alone on its line")
	}
	name := "sshfence"
	if argument != "" {
		name += "(" + argument + ")"
	}
	return method{name: name, effect: proves, action: sshFence{user: user, port: int(port)}}, nil
}

func parseShell(argument string) (method, error) {
	// Hadoop splits at commas, quoted or not, and drops empty parts at the end.
	commands := strings.Split(strings.TrimRight(argument, ","), ",")
	last := commands[len(commands)-1]
	if strings.TrimSpace(last) == "" {
		return method{}, errors.New("shell needs a command: shell(/path/to/script)")
	}
	m := method{name: "shell(" + abbreviate(last) + ")", effect: effectOf(last), action: shellFence{commands}}
	if len(commands) > 1 {
		m.effect = fails
	}
	return m, nil
}
