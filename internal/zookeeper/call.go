package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
)

// Stat is a znode's metadata.
type Stat struct {
	Czxid, Mzxid   int64     // The transactions that created it and last set its data.
	Ctime, Mtime   time.Time // When, by the clock of ZooKeeper's leader.
	Version        int32     // Starts again at 0 on re-creation, so it is no proof of identity.
	EphemeralOwner int64     // The owning session, or 0 if persistent.
}

func statOf(st *zk.Stat) Stat {
	if st == nil {
		return Stat{}
	}
	return Stat{
		Czxid: st.Czxid, Mzxid: st.Mzxid,
		Ctime: time.UnixMilli(st.Ctime), Mtime: time.UnixMilli(st.Mtime),
		Version: st.Version, EphemeralOwner: st.EphemeralOwner,
	}
}

// Node is a znode's content.
type Node struct {
	Data []byte
	Stat Stat
}

// Get reads a znode. Like every read, it shows what the connected server knows,
// which is current only just after a committed write of this session.
func (s *Session) Get(ctx context.Context, path string) ([]byte, Stat, error) {
	node, err := call(ctx, s, "get", path, func(full string) (Node, error) {
		data, stat, err := s.conn.Get(full)
		return Node{data, statOf(stat)}, err
	})
	return node.Data, node.Stat, err
}

// Exists reports whether there is a znode at path.
func (s *Session) Exists(ctx context.Context, path string) (bool, error) {
	return call(ctx, s, "exists", path, func(full string) (bool, error) {
		exists, _, err := s.conn.Exists(full)
		return exists, err
	})
}

// Children lists the names of a znode's children, sorted.
func (s *Session) Children(ctx context.Context, path string) ([]string, error) {
	return call(ctx, s, "list", path, func(full string) ([]string, error) {
		names, _, err := s.conn.Children(full)
		slices.Sort(names)
		return names, err
	})
}

// GetACL reads a znode's ACL.
func (s *Session) GetACL(ctx context.Context, path string) ([]ACL, error) {
	return call(ctx, s, "get the ACL of", path, func(full string) ([]ACL, error) {
		theirs, _, err := s.conn.GetACL(full)
		var acls []ACL
		for _, acl := range theirs {
			acls = append(acls, ACL{Perms: Perms(acl.Perms), Scheme: acl.Scheme, ID: acl.ID})
		}
		return acls, err
	})
}

// call runs one blocking library call on path under ctx. While the session is
// disconnected the call waits here, where it can still be withdrawn.
func call[T any](ctx context.Context, s *Session, op, path string, do func(fullPath string) (T, error)) (T, error) {
	var none T
	fail := func(err error, unknown bool) (T, error) {
		return none, &Error{Op: op, Path: path, Index: -1, Unknown: unknown, Err: err}
	}
	if err := ValidatePath(path); err != nil {
		return fail(err, false)
	}
	if err := s.admit(ctx); err != nil {
		return fail(err, false)
	}

	var value T
	var err error
	settled := make(chan struct{})
	go func() {
		value, err = do(s.fullPath(path))
		<-s.calls
		close(settled)
	}()
	if gaveUp := s.await(ctx, settled); gaveUp != nil {
		s.abandon(settled)
		return fail(gaveUp, true)
	}
	switch refused := refusal(err); {
	case err == nil:
		return value, nil
	case refused != nil:
		return fail(refused, false)
	case errors.Is(err, zk.ErrSessionExpired):
		s.cancel(fmt.Errorf("%w (see %s)", ErrExpired, s.cfg.SessionTimeoutKey))
	case errors.Is(err, zk.ErrSessionMoved):
		// A server that we had left took the session back when it woke up.
		s.Kick()
	}
	if ended := s.Err(); ended != nil {
		err = ended
	}
	return fail(err, true)
}

// admit waits until a call may be sent, and takes a token for it.
func (s *Session) admit(ctx context.Context) error {
	s.mu.Lock()
	// An abandoned call may not have reached the library's queue yet. Waiting for it
	// keeps the order of calls, so that a read shows what became of an earlier write.
	gates := append(slices.Clone(s.abandoned), s.connected)
	s.mu.Unlock()
	for _, gate := range gates {
		if err := s.await(ctx, gate); err != nil {
			return fmt.Errorf("still waiting for a server: %w", err)
		}
	}
	if err := s.interruption(ctx); err != nil {
		return err
	}
	select {
	case s.calls <- struct{}{}:
		return nil
	case <-ctx.Done():
	case <-s.Done():
	}
	return s.interruption(ctx)
}

// await returns nil once event is closed, or why the wait was cut short.
func (s *Session) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
	case <-ctx.Done():
	case <-s.Done():
	}
	if isClosed(event) {
		return nil
	}
	return s.interruption(ctx)
}

func (s *Session) interruption(ctx context.Context) error {
	if err := s.Err(); err != nil {
		return err
	}
	return context.Cause(ctx)
}

func (s *Session) abandon(settled <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandoned = append(slices.DeleteFunc(s.abandoned, isClosed), settled)
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (s *Session) fullPath(path string) string {
	if path == "/" && s.cfg.Chroot != "" {
		return s.cfg.Chroot
	}
	return s.cfg.Chroot + path
}
