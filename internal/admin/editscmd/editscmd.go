// Package editscmd is `haadmin edits`, which inspects and repairs an edits directory offline.
package editscmd

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"zkfc/internal/terminal"
	"zkfc/sharededits"
)

// Exit codes other than 0.
const (
	ExitProblems = 1 // The log has a gap or damage.
	ExitFailed   = 2 // The command could not do its work.
)

// ExitError is an error with the code that the process should exit with.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string { return e.Err.Error() }
func (e *ExitError) Unwrap() error { return e.Err }

// ExitCode returns Code.
func (e *ExitError) ExitCode() int { return e.Code }

// Command returns `edits` with its subcommands, which fail with an *ExitError. They read no configuration.
func Command() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "edits",
		Short: "List, verify or repair the segments of an edits directory",
		Long: `Work on the files of an edits directory: the shared one, or a NameNode's own.
DIR is the directory that contains "current". No server needs to be running.

Exit codes: 0 the log is sound, 1 it has a gap or damage, 2 the command failed.`,
	}
	cmd.AddCommand(listCommand(), verifyCommand(), repairCommand())
	return cmd
}

// outcome is a subcommand's result.
type outcome struct {
	value    any // For --json.
	print    func(io.Writer)
	problems int
}

// withRun completes a subcommand that takes one directory.
func withRun(cmd *cobra.Command, run func(dir string) (outcome, error)) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.SilenceUsage = true
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return &ExitError{ExitFailed, err} })
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return &ExitError{ExitFailed, fmt.Errorf("name one edits directory: %s", cmd.UseLine())}
		}
		return nil
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		result, err := run(args[0])
		switch {
		case result.value == nil:
		case *asJSON:
			err = errors.Join(err, terminal.New(cmd.OutOrStdout()).JSON(result.value))
		default:
			result.print(cmd.OutOrStdout())
		}
		if err != nil {
			return &ExitError{ExitFailed, err}
		}
		if result.problems > 0 {
			return &ExitError{ExitProblems, fmt.Errorf("%s has %s", args[0], count(result.problems, "problem"))}
		}
		return nil
	}
	return cmd
}

func listCommand() *cobra.Command {
	return withRun(&cobra.Command{
		Use:     "list DIR",
		Short:   "List the segments, without reading them",
		Example: "  haadmin edits list /mnt/shared-edits",
	}, func(dir string) (outcome, error) {
		segments, err := sharededits.List(dir)
		if err != nil {
			return outcome{}, err
		}
		return outcome{value: segments, print: func(w io.Writer) { printSegments(w, segments) }}, nil
	})
}

func verifyCommand() *cobra.Command {
	return withRun(&cobra.Command{
		Use:   "verify DIR",
		Short: "Check every checksum, and that no txid is missing",
		Long: `Read every segment and check its checksums and txids. This changes nothing, and is
safe while a NameNode writes. A NameNode's own directory has gaps by nature,
wherever another NameNode was active.

Exit codes: 0 the log is sound, 1 it has a gap or damage, 2 the command failed.`,
		Example: "  haadmin edits verify /mnt/shared-edits\n  haadmin edits verify --json /mnt/shared-edits | jq .problems",
	}, func(dir string) (outcome, error) {
		report, err := sharededits.Verify(dir)
		if err != nil {
			return outcome{}, err
		}
		return outcome{report, func(w io.Writer) { printReport(w, report) }, len(report.Problems)}, nil
	})
}

func repairCommand() *cobra.Command {
	opts := sharededits.RepairOptions{Settle: time.Second}
	cmd := withRun(&cobra.Command{
		Use:   "repair DIR --from LOCAL_EDITS_DIR",
		Short: "Restore damaged or missing segments from a NameNode's own copy",
		Long: `Restore damaged or missing segments from the NameNode that wrote them, which keeps
a copy in its dfs.namenode.edits.dir. A copy must belong to the same file system
and agree with the edits before the damage. Each file that is replaced is kept
in DIR/` + sharededits.OriginalsDir + `.

The end of the log is left alone unless you pass --writer-stopped: replacing
a segment under an active NameNode loses everything that it writes afterwards.

Exit codes: 0 the log is now sound, 1 problems remain, 2 the command failed.`,
		Example: "  haadmin edits repair /mnt/shared-edits --from /data/hdfs/name\n" +
			"  haadmin edits repair /mnt/shared-edits --from /data/hdfs/name --writer-stopped",
	}, func(dir string) (outcome, error) {
		if len(opts.From) == 0 {
			return outcome{}, errors.New("say where the good copies are: --from LOCAL_EDITS_DIR")
		}
		report, err := sharededits.Repair(dir, opts)
		if err != nil && len(report.Repairs) == 0 {
			return outcome{}, err
		}
		return outcome{report, func(w io.Writer) { printRepairs(w, report) }, len(report.Problems)}, err
	})
	cmd.Flags().StringArrayVar(&opts.From, "from", nil, "a NameNode's local edits `directory`, or a copy of it; may be repeated")
	cmd.Flags().BoolVar(&opts.WriterStopped, "writer-stopped", false, "no NameNode is active, so the end of the log may be repaired too")
	return cmd
}

func printSegments(w io.Writer, segments []sharededits.SegmentInfo) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "FIRST\tLAST\tBYTES\tMODIFIED\tFILE")
	for _, s := range segments {
		last := fmt.Sprint(s.LastTxID)
		if s.InProgress {
			last = "open"
		}
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\t%s\n", s.FirstTxID, last, s.Size, s.Modified.Format(time.RFC3339), s.Name)
	}
	table.Flush()
}

func printReport(w io.Writer, report sharededits.Report) {
	var transactions int64
	for _, s := range report.Segments {
		transactions += s.Transactions
		switch s.Tail {
		case sharededits.TailTorn:
			fmt.Fprintf(w, "note: %s ends in an unfinished write, which a NameNode ignores\n", s.Name)
		case sharededits.TailHole, sharededits.TailNoHeader:
			fmt.Fprintf(w, "note: %s ends in an unfinished write (%s), which zkfc removes before a promotion\n", s.Name, s.Tail)
		}
	}
	for _, p := range report.Problems {
		fmt.Fprintf(w, "%s: %s\n", p.Code, p.Summary())
		if p.GoodCopy != "" {
			fmt.Fprintf(w, "  good copy: %s\n", p.GoodCopy)
		}
		fmt.Fprintf(w, "  remedy: %s\n", p.Remedy)
	}
	fmt.Fprintf(w, "%s, %s intact, last txid %d, %s\n", count(len(report.Segments), "segment"),
		count(int(transactions), "transaction"), report.LastTxID, count(len(report.Problems), "problem"))
}

func printRepairs(w io.Writer, report sharededits.RepairReport) {
	for _, repair := range report.Repairs {
		fmt.Fprintln(w, repair)
	}
	for _, reason := range report.Skipped {
		fmt.Fprintln(w, "did not use", reason)
	}
	if len(report.Repairs) == 0 {
		fmt.Fprintln(w, "nothing was changed")
	}
	printReport(w, report.Report)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
