package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"zkfc/failover"
	"zkfc/internal/admin/survey"
	"zkfc/internal/control"
	"zkfc/internal/hadoop/ha"
	"zkfc/internal/status"
	"zkfc/internal/terminal"
	"zkfc/internal/wait"
)

const (
	// catchUpSlack is added to the tail period: the time to roll the log and load it.
	catchUpSlack = 30 * time.Second
	// backlogReportInterval paces the news of a long catch-up.
	backlogReportInterval = 2 * time.Second
)

// takeOver has node's controller make it the active. Apache's gives no account of it.
func (a *app) takeOver(ctx context.Context, node *survey.Node, assumeFenced []string) (*status.Entry, error) {
	limit := a.cluster.Timeouts.NewActive
	if node.Controller == survey.Apache {
		rpc := a.connector.Controller(node.Settings, ha.ZKFCProtocol)
		defer rpc.Close()
		ctx, cancel := limit.Context(ctx)
		defer cancel()
		return nil, plain(ha.NewZKFC(rpc).GracefulFailover(ctx))
	}
	edits, err := node.Settings.Edits()
	if err != nil {
		return nil, err
	}
	request := control.TakeOverRequest{AssumeFenced: assumeFenced, CatchUp: edits.TailPeriod + catchUpSlack}
	limit.Duration += request.CatchUp + 2*a.cluster.Timeouts.GracefulFence.Duration + node.Status.Lease.Duration
	limit.Key += ", plus the time to catch up and step down"
	ctx, cancel := limit.Context(ctx)
	client, closeClient := a.controller(node.Settings)
	defer closeClient()

	var narrating sync.WaitGroup
	narrating.Go(func() { a.narrate(ctx, client, *node.Status) })
	result, err := client.TakeOver(ctx, request)
	cancel()
	narrating.Wait()
	if err == nil && !result.Refusal.None() {
		err = errors.New(result.Refusal.Sentence)
	}
	return result.Takeover, plain(err)
}

// narrate prints what the target's controller is doing, whenever that changes.
func (a *app) narrate(ctx context.Context, client control.Client, last status.Status) {
	out, began := a.narrator(), time.Now()
	reportedAt := began
	for wait.For(ctx, pollInterval, nil) {
		account, err := client.Status(ctx)
		if err != nil {
			continue // The takeover's own call will tell of a controller that has gone.
		}
		elapsed := terminal.Duration(time.Since(began))
		switch waiting := account.Reason.Code == failover.CodeStandingBy; {
		case waiting && account.Edits.Backlog > 0 && time.Since(reportedAt) >= backlogReportInterval:
			reportedAt = time.Now()
			out.Line("  %6s  catching up while %s serves: %s behind", elapsed, account.Holder, terminal.Count(account.Edits.Backlog, "edit"))
		case !waiting && !account.Serving && account.Reason.Code != last.Reason.Code:
			out.Line("  %6s  %s", elapsed, account.Reason.Sentence)
		}
		last = account
	}
}

// recoverFrom sees to it that a failed failover leaves a serving NameNode, if there was one before.
// The controllers mostly do that by themselves, but not while they are paused.
func (a *app) recoverFrom(ctx context.Context, cause error, before *survey.Nameservice, report *FailoverReport) error {
	out := a.narrator()
	failure := fmt.Errorf("%s did not take over: %w", report.To, cause)
	report.Outcome, report.Active = Failed, ""
	if report.From == "" {
		return failure
	}
	out.Line("%s; making sure that a NameNode serves.", terminal.Bad.Of(report.To+" did not take over"))
	ctx, cancel := a.cluster.Timeouts.NewActive.Context(ctx)
	defer cancel()
	tried := map[string]bool{report.To: true}
	for ok := true; ok; ok = wait.For(ctx, pollInterval, nil) {
		now := a.survey(ctx, survey.FirstHand, before.Settings)[0]
		switch active := now.Active(); {
		case active != nil && active.Status != nil && !active.Status.Serving: // On its way in or out.
		case active != nil && active.ID == report.To:
			report.Outcome, report.Active = Done, active.ID
			out.Line("%s is active after all, in spite of this: %s", active.ID, cause)
			return nil
		case active != nil:
			report.Outcome, report.Active = RolledBack, active.ID
			if active.ID == report.From {
				return fmt.Errorf("%w\n%s is serving, as before", failure, active.ID)
			}
			return fmt.Errorf("%w\n%s is serving instead", failure, active.ID)
		default:
			a.askToStandIn(ctx, now, report.From, tried)
		}
	}
	return fmt.Errorf("%w\nNO NAMENODE IS KNOWN TO SERVE: %w; see %s", failure, context.Cause(ctx), a.invocation(before.ID, "status"))
}

// askToStandIn turns to the former active, or else the best other standby; to each once.
func (a *app) askToStandIn(ctx context.Context, ns *survey.Nameservice, former string, tried map[string]bool) {
	candidates := slices.DeleteFunc(ns.Successors(), func(n *survey.Node) bool { return tried[n.ID] })
	if len(candidates) == 0 || len(ns.Actives) > 0 {
		return
	}
	node := candidates[max(0, slices.Index(survey.IDs(candidates), former))]
	tried[node.ID] = true
	out := a.narrator()
	out.Line("  asking %s to serve", node.ID)
	if _, err := a.takeOver(ctx, node, nil); err != nil {
		out.Line("  %s did not: %s", node.ID, err)
	}
}
