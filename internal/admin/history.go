package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"zkfc/internal/admin/survey"
	"zkfc/internal/history"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
)

// History is one nameservice's part of what `history --json` prints.
type History struct {
	Nameservice string         `json:"nameservice"`
	Source      string         `json:"source,omitempty"` // controllers or zookeeper.
	Problem     string         `json:"problem,omitempty"`
	Entries     []status.Entry `json:"entries"`           // Oldest first.
	Earlier     int            `json:"earlier,omitempty"` // How many --limit and --since left out.
}

// HistoryReport is what `history --json` prints.
type HistoryReport struct {
	Nameservices []History `json:"nameservices"`
}

const (
	fromControllers = "controllers"
	fromZooKeeper   = "zookeeper"
)

func (a *app) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Show past failovers and blocked attempts",
		Long: fmt.Sprintf(`Show each transition and blocked attempt, oldest first: when, from and to which node,
why, who asked, the proof that the old active had stopped, the edits replayed and
the time of each phase.

The last %d entries are kept in ZooKeeper, and read from there if no controller answers.`, history.MaxEntries),
		Example: `  haadmin history
  haadmin history --since 12h
  haadmin history --limit 0 --json`,
	}
	limit := cmd.Flags().UintP("limit", "n", 20, "show this many of each nameservice's latest entries; 0 is all")
	since := cmd.Flags().Duration("since", 0, "show all entries newer than this, such as 12h")
	return a.online(cmd, func(ctx context.Context, _ []string) error {
		nameservices, problems := a.nameservices()
		switch {
		case len(nameservices) == 0:
			return problems
		case *since < 0:
			return usagef("--since must be positive, not %s", *since)
		case !cmd.Flags().Changed("limit") && (*since > 0 || a.json):
			*limit = 0
		}
		report := a.readHistories(ctx, nameservices)
		for i := range report.Nameservices {
			h := &report.Nameservices[i]
			h.trim(*limit, *since)
			if h.Problem != "" {
				problems = errors.Join(problems, fmt.Errorf("the history of %s cannot be read: %s", h.Nameservice, h.Problem))
			}
		}
		if a.json {
			return errors.Join(problems, a.out.JSON(report))
		}
		printHistories(a.out, report)
		return problems
	})
}

func (h *History) trim(limit uint, since time.Duration) {
	all := len(h.Entries)
	h.Entries = slices.DeleteFunc(append([]status.Entry{}, h.Entries...), func(e status.Entry) bool {
		return since > 0 && time.Since(e.Time) > since && time.Since(e.Until) > since
	})
	if count := uint(len(h.Entries)); limit > 0 && count > limit {
		h.Entries = h.Entries[count-limit:]
	}
	h.Earlier = all - len(h.Entries)
}

func (a *app) readHistories(ctx context.Context, nameservices []*settings.Nameservice) HistoryReport {
	ctx, cancel := a.limit().Context(ctx)
	defer cancel()
	sessions := &sessionPool{app: a, dials: map[string]func() (*zookeeper.Session, error){}}
	histories := make([]History, len(nameservices))
	var all sync.WaitGroup
	for i, ns := range nameservices {
		all.Go(func() { histories[i] = a.readHistory(ctx, ns, sessions) })
	}
	all.Wait()
	cancel()
	sessions.close()
	return HistoryReport{histories}
}

type historyAnswer struct {
	entries []status.Entry
	err     error
}

// readHistory merges all controllers' answers, since each may hold entries that it has not saved yet.
func (a *app) readHistory(ctx context.Context, ns *settings.Nameservice, sessions *sessionPool) History {
	h := History{Nameservice: ns.ID}
	if !ns.AutomaticFailover {
		return h
	}
	answers := make(chan historyAnswer, len(ns.Nodes))
	for _, node := range ns.Nodes {
		go func() {
			client, closeClient := a.controller(node)
			defer closeClient()
			entries, err := client.History(ctx)
			answers <- historyAnswer{entries, err}
		}()
	}
	stored := sync.OnceValues(func() ([]status.Entry, error) { return sessions.readHistory(ctx, ns) })
	late := survey.HeadStart(ctx)
	for waiting := len(ns.Nodes); waiting > 0; {
		select {
		case answer := <-answers:
			waiting--
			if answer.err == nil {
				h.Source, h.Entries, late = fromControllers, history.Merge(h.Entries, answer.entries), nil
			}
		case <-late:
			_, _ = stored() // Kept for below, when no time will be left.
		}
	}
	if h.Source != "" {
		return h
	}
	entries, err := stored()
	if err != nil {
		h.Problem = fmt.Sprintf("no zkfc controller answers, and ZooKeeper fails too: %v", err)
		return h
	}
	h.Source, h.Entries = fromZooKeeper, entries
	return h
}

// sessionPool shares one session among the nameservices of an ensemble, which limits each host's connections.
type sessionPool struct {
	app   *app
	mu    sync.Mutex
	dials map[string]func() (*zookeeper.Session, error)
}

func (p *sessionPool) readHistory(ctx context.Context, ns *settings.Nameservice) ([]status.Entry, error) {
	node := ns.Nodes[0]
	place, err := node.ZooKeeper()
	if err != nil {
		return nil, err
	}
	key := strings.Join(place.Servers, ",") + place.Chroot + " " + node.Config.Get("ha.zookeeper.auth").Text
	p.mu.Lock()
	if p.dials[key] == nil {
		p.dials[key] = sync.OnceValues(func() (*zookeeper.Session, error) {
			config, err := p.app.connector.ZooKeeper(node)
			if err != nil {
				return nil, err
			}
			config.FailFast = true
			return zookeeper.Dial(ctx, config)
		})
	}
	dial := p.dials[key]
	p.mu.Unlock()
	session, err := dial()
	if err != nil {
		return nil, err
	}
	return history.Read(ctx, session, place.ElectionZnode)
}

func (p *sessionPool) close() {
	for _, dial := range p.dials {
		if session, err := dial(); err == nil {
			session.Close()
		}
	}
}
