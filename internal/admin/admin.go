// Package admin holds haadmin's own commands. Apache's are in package apache.
package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"zkfc/internal/admin/editscmd"
	"zkfc/internal/connect"
	"zkfc/internal/hadoop/conf"
	"zkfc/internal/terminal"
	"zkfc/internal/version"
)

// Exit codes other than 0. edits has its own, and doctor's 1 and 2 are its verdict.
const (
	ExitFailed  = 1 // The command was refused or failed.
	ExitUsage   = 2 // The arguments or the configuration are wrong.
	ExitUnknown = 3 // doctor could not tell.
)

const defaultTimeout = time.Second

// Env is what the commands work with.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Config         conf.Options
	Nameservice    string // From Apache's -ns; --ns overrides it.
	Connect        connect.Options
}

// exit is an error with its exit code. Without an error, all has been said already.
type exit struct {
	code int
	err  error
}

func (e exit) ExitCode() int { return e.code }
func (e exit) Unwrap() error { return e.err }

func (e exit) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func usagef(format string, args ...any) error { return exit{ExitUsage, fmt.Errorf(format, args...)} }

// Run carries out the command in args and returns the exit code.
func Run(ctx context.Context, env Env, args []string) int {
	root := Command(env)
	root.SetArgs(append([]string{}, args...)) // Nil would stand for the process's own.
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	code, message := ExitUsage, err.Error()
	var coded interface{ ExitCode() int }
	if errors.As(err, &coded) {
		code = coded.ExitCode()
	} else { // Only cobra's own complaints carry no code.
		message = fmt.Sprintf("%s\nSee `%s --help`.", strings.TrimSpace(message), cmd.CommandPath())
	}
	if cmd.Name() == "doctor" && message != "" {
		code = ExitUnknown // To monitoring, 1 and 2 are verdicts on the cluster.
	}
	prefix := "haadmin: "
	for line := range strings.Lines(message) {
		terminal.New(env.Stderr).Line("%s%s", prefix, strings.TrimSpace(line))
		prefix = "  "
	}
	return code
}

// Command returns the root of the commands, from which man pages and completions can be generated.
func Command(env Env) *cobra.Command {
	a := &app{Env: env, out: terminal.New(env.Stdout)}
	root := &cobra.Command{
		Use:   "haadmin",
		Short: "Inspect and steer HDFS NameNode failover",
		Long: `Inspect and steer HDFS NameNode failover, from any host with the cluster's XML files.

The files are read from HADOOP_CONF_DIR. Hadoop's options (--config DIR, -conf FILE,
-D key=value) go before the command. Apache's commands, such as -getServiceState,
work as ever: "haadmin -help" lists them.`,
		Example: `  haadmin status      # who is active, and could we fail over now?
  haadmin history     # what happened last night?
  haadmin doctor      # what is wrong, and how is it mended?
  haadmin failover    # move the active role to the best standby`,
		Version:           version.Version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		DisableAutoGenTag: true,
	}
	root.SetVersionTemplate("haadmin {{.Version}}\n")
	root.SetIn(env.Stdin)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&a.Nameservice, "ns", env.Nameservice, "the `nameservice`; needed for changes when there are several")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.DurationVar(&a.timeout, "timeout", defaultTimeout, "how long to wait for all nodes together")
	completeFlag(root, "ns", a.completeNameservices)
	root.AddCommand(
		a.statusCommand(), a.doctorCommand(), a.historyCommand(), a.failoverCommand(),
		a.pauseCommand(), a.resumeCommand(), a.drainCommand(), a.repairCommand(), editscmd.Command(),
	)
	return root
}
