package admin

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"zkfc/internal/admin/survey"
	"zkfc/internal/settings"
	"zkfc/internal/terminal"
	"zkfc/internal/wait"
)

const (
	minWatchInterval = 100 * time.Millisecond
	clearScreen      = "\x1b[H\x1b[2J"
)

// StatusReport is what `status --json` prints.
type StatusReport struct {
	Time         time.Time             `json:"time"`
	Nameservices []*survey.Nameservice `json:"nameservices"`
}

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show who is active, and whether a standby could take over now",
		Long: `Show each node's role, health, gates, replay backlog, safe mode and guard, and for
each standby whether it could take over now, in about how long, or why not.

Exits 1 unless every nameservice has exactly one active.`,
		Example: `  haadmin status
  haadmin status --watch
  haadmin status --json | jq -r '.nameservices[].active[]'`,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "keep showing it until interrupted")
	interval := cmd.Flags().Duration("interval", time.Second, "the pause between rounds of --watch")
	return a.online(cmd, func(ctx context.Context, _ []string) error {
		nameservices, misconfigured := a.nameservices()
		switch {
		case len(nameservices) == 0:
			return misconfigured
		case *interval < minWatchInterval:
			return usagef("--interval must be at least %s, not %s", minWatchInterval, *interval)
		case *watch:
			return errors.Join(a.watch(ctx, nameservices, *interval), misconfigured)
		}
		report := StatusReport{time.Now(), a.survey(ctx, survey.Glance, nameservices...)}
		if err := errors.Join(a.printStatus(a.out, report), misconfigured); err != nil {
			return err
		}
		if slices.ContainsFunc(report.Nameservices, func(ns *survey.Nameservice) bool { return ns.Active() == nil }) {
			return exit{code: ExitFailed}
		}
		return nil
	})
}

func (a *app) watch(ctx context.Context, nameservices []*settings.Nameservice, interval time.Duration) error {
	for {
		report := StatusReport{time.Now(), a.survey(ctx, survey.Glance, nameservices...)}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // The usual end. An interrupted round would show every node as silent.
		}
		var frame bytes.Buffer // Written at once, so that the screen does not flicker.
		out := terminal.Printer{Out: &frame, Colour: a.out.Colour}
		if !a.json {
			if terminal.IsTerminal(a.Stdout) {
				frame.WriteString(clearScreen)
			}
			out.Line("--- %s ---", terminal.Time(report.Time))
		}
		if err := a.printStatus(out, report); err != nil {
			return err
		}
		if _, err := io.Copy(a.Stdout, &frame); err != nil || !wait.For(ctx, interval, nil) {
			return err
		}
	}
}

func (a *app) printStatus(out terminal.Printer, report StatusReport) error {
	if a.json {
		return out.JSON(report)
	}
	var troubled []string
	for i, ns := range report.Nameservices {
		if i > 0 {
			out.Line("")
		}
		if !a.printNameservice(out, ns) {
			troubled = append(troubled, ns.ID)
		}
	}
	printSummary(out, len(report.Nameservices), troubled)
	return nil
}
