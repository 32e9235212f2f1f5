// Command zkfc is the failover controller that runs beside each HDFS NameNode.
// It replaces Apache's hdfs zkfc.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

	"zkfc/internal/daemon"
	"zkfc/internal/election"
	"zkfc/internal/formatzk"
	"zkfc/internal/guard"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/settings"
	"zkfc/internal/version"
)

const usage = `Usage: hdfs zkfc [ -formatZK [-force] [-nonInteractive] ]
       zkfc [generic options] [COMMAND]

With no command, control this host's NameNode until SIGTERM, which hands over first.

  -formatZK          Create this nameservice's znode.
    -force           Wipe an existing one without asking, even a live election.
    -nonInteractive  Fail rather than ask.
  check [--json]     Validate this node's configuration, without the network.
  seal               Make safe a NameNode that a dead controller left suspended.
  --version          Print the version.

Generic options, which come first:
  --config DIR       The configuration directory (default: $HADOOP_CONF_DIR).
  -conf FILE         One more configuration file.
  -D KEY=VALUE       One more setting.
`

// Apache's exit codes, by cause. Anything else is 1.
var exitCodes = []struct {
	cause error
	code  int
}{
	{formatzk.ErrDeclined, 2},
	{election.ErrNotFormatted, 3},
	{daemon.ErrFencing, 4},
	{settings.ErrAutomaticFailoverOff, 5},
	{formatzk.ErrUnreachable, 6},
}

func main() {
	runtime.MemProfileRate = 0 // Nothing reads the heap profile, whose tables only grow.
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	options, args, err := conf.ParseArgs(args)
	switch {
	case err != nil:
		return report(err)
	case len(args) == 0:
		code, err := guard.Supervise(func() int { return runOrSeal(options) })
		return max(code, report(err))
	case slices.Contains([]string{"-h", "-help", "--help", "help"}, args[0]) && len(args) == 1, args[len(args)-1] == "--help":
		fmt.Print(usage)
		return 0
	case args[0] == "-formatZK":
		return report(format(options, args[1:]))
	case args[0] == "check":
		return check(options, args[1:])
	case len(args) == 1 && args[0] == "seal":
		return report(seal())
	case len(args) == 1 && slices.Contains([]string{"--version", "version"}, args[0]):
		fmt.Println("zkfc", version.Version)
		return 0
	}
	return report(badArgument(args[0]))
}

// runOrSeal is the daemon. If it cannot go on, a suspended NameNode comes before the exit.
func runOrSeal(options conf.Options) int {
	err := runDaemon(options)
	if err != nil {
		err = errors.Join(err, seal())
	}
	return report(err)
}

func badArgument(argument string) error {
	return fmt.Errorf("bad argument %q\n\n%s", argument, usage)
}

// report prints an error, and returns the exit code for it.
func report(err error) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "zkfc:", err)
	for _, exit := range exitCodes {
		if errors.Is(err, exit.cause) {
			return exit.code
		}
	}
	return 1
}

func loadLocal(options conf.Options) (*settings.Local, error) {
	cluster, err := settings.Load(options)
	if err != nil {
		return nil, err
	}
	return cluster.Local(context.Background(), nil)
}
