// Package apache carries out the commands of Apache's hdfs haadmin, with the
// standard output, error prefixes and exit codes that scripts rely on.
package apache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"zkfc/internal/connect"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/prompt"
	"zkfc/internal/settings"
)

// Apache's exit codes.
const (
	ExitOK               = 0
	ExitBadConfiguration = 1
	ExitFailure          = 255
)

const (
	forceActive = "forceactive"
	forceFence  = "forcefence"
	forceManual = "forcemanual"
)

// Env is what a command works with.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Config         conf.Options
	Nameservice    string // From -ns; "" stands for the only one.
	Connect        connect.Options
}

// invocation is one command that has passed the checks of its arguments.
type invocation struct {
	Env
	command     *command
	flags       []string
	nameservice *settings.Nameservice
	connector   *connect.Connector
}

// failure is an error whose text is printed as it is, having its prefix already.
type failure string

func (f failure) Error() string { return string(f) }

func failf(format string, args ...any) error { return failure(fmt.Sprintf(format, args...)) }

// CutNameservice takes -ns ID off the front of args.
func CutNameservice(args []string) (id string, rest []string, err error) {
	switch {
	case len(args) == 0 || args[0] != "-ns":
		return "", args, nil
	case len(args) == 1:
		return "", nil, failf("Missing nameservice ID\n%s", usage())
	case len(args) == 2:
		return "", nil, failf("Missing command\n%s", usage())
	}
	return args[1], args[2:], nil
}

// Claims reports whether args are for Run rather than for haadmin's own
// commands, which get -h, long options and bare words. One of Apache's commands
// without its dash is claimed too, unless the word is also one of those.
func Claims(args []string) bool {
	if len(args) == 0 {
		return true
	}
	switch word := args[0]; {
	case word == "-h", word == "help", word == "failover", strings.HasPrefix(word, "--"):
		return false
	default:
		return strings.HasPrefix(word, "-") || findCommand("-"+word) != nil
	}
}

// Run carries out the command in args and returns the exit code.
func Run(ctx context.Context, env Env, args []string) int {
	in := &invocation{Env: env}
	ids, err := in.parse(args)
	if err != nil || in.command.run == nil {
		return in.report(err)
	}
	cluster, err := settings.Load(env.Config)
	if err != nil {
		fmt.Fprintln(env.Stderr, "haadmin:", err)
		return ExitBadConfiguration
	}
	return in.report(in.execute(ctx, cluster, ids))
}

func (in *invocation) report(err error) int {
	var worded failure
	switch {
	case err == nil:
		return ExitOK
	case errors.As(err, &worded):
		fmt.Fprintln(in.Stderr, worded)
	default:
		fmt.Fprintln(in.Stderr, "Operation failed:", err)
	}
	return ExitFailure
}

// parse returns the command's service ids. It also answers -help, which must
// work without a configuration.
func (in *invocation) parse(args []string) (ids []string, err error) {
	if len(args) == 0 {
		return nil, failf("%s\n%s", usage(), moreCommands)
	}
	if !strings.HasPrefix(args[0], "-") {
		return nil, failf("Bad command '%s': expected command starting with '-'\n%s", args[0], usage())
	}
	in.command = findCommand(args[0])
	if in.command == nil {
		return nil, failf("%s: Unknown command\n%s", args[0][1:], usage())
	}
	if in.command.run == nil {
		return nil, in.help(args[1:])
	}
	for i, arg := range args[1:] {
		if arg == "--" {
			ids = append(ids, args[i+2:]...)
			break
		}
		switch flag := strings.TrimPrefix(strings.TrimPrefix(arg, "-"), "-"); {
		case flag == arg || flag == "":
			ids = append(ids, arg)
		case slices.Contains(in.command.flags, flag):
			in.flags = append(in.flags, flag)
		default:
			return nil, in.command.misuse("incorrect arguments")
		}
	}
	switch want := in.command.ids; {
	case want == 0:
		return nil, nil // Apache ignores what follows -getAllServiceState.
	case len(ids) == want:
		return ids, nil
	case want == 1:
		return nil, in.command.misuse("incorrect number of arguments")
	}
	return nil, in.command.misuse("incorrect arguments")
}

func (in *invocation) has(flag string) bool { return slices.Contains(in.flags, flag) }

func (in *invocation) execute(ctx context.Context, cluster *settings.Cluster, ids []string) (err error) {
	in.nameservice, err = cluster.Nameservice(in.Nameservice)
	if err != nil {
		return failf("Illegal argument: %v", err)
	}
	nodes := make([]*settings.Node, len(ids))
	for i, id := range ids {
		nodes[i], err = in.nameservice.Node(id)
		if err != nil {
			return failf("Illegal argument: Unable to determine service address for namenode '%s': %v", id, err)
		}
	}
	if in.has(forceManual) && !prompt.Confirm(in.Stdin, in.Stderr, forceManualWarning) {
		return failure("Aborted")
	}
	in.connector, err = connect.ForAdmin(cluster, in.Connect)
	if err != nil {
		return err
	}
	defer in.connector.Close()
	return in.command.run(in, ctx, nodes)
}
