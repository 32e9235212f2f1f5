// Package formatzk is the command zkfc -formatZK.
package formatzk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/connect"
	"zkfc/internal/settings"
	"zkfc/internal/zookeeper"
)

// Errors that have exit codes of their own.
var (
	ErrDeclined    = errors.New("not formatting")
	ErrUnreachable = errors.New("cannot reach ZooKeeper")
)

// deleteAttempts allows for live controllers, which put their znodes back as they go.
const deleteAttempts = 10

// Run makes the nameservice's znode. If it exists it is wiped, when forced or
// when confirm agrees; but a live election only when forced.
func Run(ctx context.Context, local *settings.Local, log *slog.Logger, force bool, confirm func(question string) bool) error {
	connector, _, err := connect.OnOwnNetwork(local, log)
	if err != nil {
		return err
	}
	defer connector.Close()
	config, err := connector.ZooKeeper(local.Self)
	if err != nil {
		return err
	}
	session, err := zookeeper.Dial(ctx, config)
	if errors.Is(err, zookeeper.ErrUnreachable) {
		return fmt.Errorf("%w: %w", ErrUnreachable, err)
	} else if err != nil {
		return err
	}
	defer session.Close()

	dir := local.ZooKeeper.ElectionZnode
	bounded := func(step func(context.Context) error) error {
		ctx, cancel := local.ZooKeeper.SessionTimeout.Context(ctx)
		defer cancel()
		return step(ctx)
	}
	var children []string
	list := func(ctx context.Context) (err error) { children, err = session.Children(ctx, dir); return err }
	err = bounded(list)
	if err == nil && !force {
		if liveElection(children) == nil && !confirm(fmt.Sprintf("Proceed formatting %s?", dir)) {
			return fmt.Errorf("%w: %s exists; -force wipes it", ErrDeclined, dir)
		}
		if err = bounded(list); err == nil && liveElection(children) != nil { // Again, since the question may have stood for long.
			return fmt.Errorf("%w: %s holds a live election (%s); stop the controllers, or use -force",
				ErrDeclined, dir, strings.Join(liveElection(children), ", "))
		}
	}
	if err != nil && !errors.Is(err, zookeeper.ErrNoNode) {
		return err
	}
	return bounded(func(ctx context.Context) error { return recreateEmpty(ctx, session, dir, log) })
}

// liveElection lists the children that only a running controller has.
func liveElection(children []string) (live []string) {
	for _, name := range children {
		if name == failover.LockZnode || strings.HasPrefix(name, failover.MemberPrefix) {
			live = append(live, name)
		}
	}
	return live
}

func recreateEmpty(ctx context.Context, session *zookeeper.Session, dir string, log *slog.Logger) (err error) {
	for range deleteAttempts {
		if err = session.DeleteTree(ctx, dir); !errors.Is(err, zookeeper.ErrNotEmpty) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("clearing %s: %w", dir, err)
	}
	if err := session.EnsurePath(ctx, dir, true); err != nil {
		return err
	}
	codes.Formatted.Log(log, "formatted "+dir)
	return nil
}
