package fence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"zkfc/internal/resolve"
)

const (
	// lingerLimit is how long a background child may hold the output open after the command's exit.
	lingerLimit = 200 * time.Millisecond
	// lookupLimit bounds the lookup for target_address: a lost host's name may be gone too.
	lookupLimit = 500 * time.Millisecond
	// maxVariableBytes is Linux's limit; one longer variable would keep the command from starting.
	maxVariableBytes = 128 << 10
)

var errCommas = errors.New("a comma separates two commands, and only a manual failover runs such a pair; move the command into a script")

// shellFence runs a local command. commands is the argument, split at commas.
type shellFence struct{ commands []string }

func (s shellFence) check(options Options) error {
	if len(s.commands) > 2 || (len(s.commands) == 2 && options.Successor == nil) {
		return errCommas
	}
	return nil
}

func (s shellFence) fence(ctx context.Context, target Target, options Options) error {
	if err := s.check(options); err != nil {
		return err
	}
	if len(s.commands) == 2 {
		if err := runShell(ctx, s.commands[0], *options.Successor, options, "target"); err != nil {
			return fmt.Errorf("the command for the successor: %w", err)
		}
		return runShell(ctx, s.commands[1], target, options, "source")
	}
	if options.Successor != nil {
		// Scripts written for either kind of failover find the node to fence.
		return runShell(ctx, s.commands[0], target, options, "target", "source")
	}
	return runShell(ctx, s.commands[0], target, options, "target")
}

func (s shellFence) rehearse(ctx context.Context, _ Target, options Options) error {
	if err := s.check(options); err != nil {
		return err
	}
	if _, err := exec.LookPath("bash"); err != nil {
		return err
	}
	for _, command := range s.commands {
		if err := exec.CommandContext(ctx, "bash", "-n", "-c", command).Run(); err != nil {
			return causeOr(ctx, errors.New("the command is not valid bash"))
		}
		for _, program := range programs(command) {
			if strings.ContainsAny(program, "$`") {
				continue // It is known only at run time.
			}
			// bash knows its builtins, and looks for a program as it would in earnest.
			const lookUp = `found=$(command -v -- "$1") && { [[ $found != */* ]] || [[ -f $found && -x $found ]]; }`
			if err := exec.CommandContext(ctx, "bash", "-c", lookUp, "bash", program).Run(); err != nil {
				return causeOr(ctx, fmt.Errorf("%s is missing or not executable on this host", program))
			}
		}
	}
	return nil
}

// runShell runs command with node described under each of the prefixes.
func runShell(ctx context.Context, command string, node Target, options Options, prefixes ...string) error {
	output := newOutput(options.Logger, node.Config)
	defer output.flush()
	cmd := exec.CommandContext(ctx, "bash", "-e", "-c", command)
	cmd.Env = environment(node, javaAddress(ctx, node, options.Resolver), prefixes)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.WaitDelay = lingerLimit
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	// A fencer that outlived us could strike a node that has since been promoted.
	// The signal follows the thread that started the command, so stay on it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	err := cmd.Run()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return causeOr(ctx, output.explain(err))
}

// causeOr prefers the reason why ctx ended to the error that its ending provoked.
func causeOr(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func environment(node Target, address string, prefixes []string) []string {
	env := os.Environ()
	add := func(name, value string) {
		variable := name + "=" + value
		if name != "" && !strings.Contains(name, "=") && !strings.Contains(variable, "\x00") && len(variable) < maxVariableBytes {
			env = append(env, variable)
		}
	}
	for key, value := range node.Config {
		// Hadoop keeps a key's dashes before 3.5 and replaces them since. Serve both.
		name := strings.ReplaceAll(key, ".", "_")
		add(name, value)
		add(strings.ReplaceAll(name, "-", "_"), value)
	}
	for _, prefix := range prefixes {
		add(prefix+"_host", node.Host)
		add(prefix+"_port", strconv.Itoa(node.Port))
		add(prefix+"_address", address)
		add(prefix+"_nameserviceid", node.Nameservice)
		add(prefix+"_namenodeid", node.NameNodeID)
	}
	return env
}

// javaAddress writes the service address as Java prints one.
func javaAddress(ctx context.Context, node Target, resolver resolve.Resolver) string {
	ctx, cancel := context.WithTimeout(ctx, lookupLimit)
	defer cancel()
	ip := "<unresolved>"
	if found, err := resolver.LookupHost(ctx, node.Host); err == nil && found[0].Is4() {
		ip = found[0].String()
	}
	return fmt.Sprintf("%s/%s:%d", node.Host, ip, node.Port)
}
