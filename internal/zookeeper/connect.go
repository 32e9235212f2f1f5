package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"zkfc/internal/wait"
)

const (
	// stagger is how long a server may keep silent before the next is tried too.
	stagger = 100 * time.Millisecond

	// A server has firstPatience to complete a handshake. That doubles after a round
	// in which it ran out, so that a slow ensemble is still reached.
	firstPatience = time.Second
	maxPatience   = 8 * time.Second

	// The pause between rounds doubles between these. Servers refuse everyone during
	// their leader election, which usually takes a few hundred milliseconds.
	firstPause = 20 * time.Millisecond
	maxPause   = 250 * time.Millisecond
)

var errSilent = errors.New("no answer")

// connect finds a server that accepts the library's connect request. An error ends the session.
func (s *Session) connect(request []byte) (*connection, error) {
	s.mu.Lock()
	id, limit, servers, since := s.id, s.cfg.SessionTimeout, slices.Clone(s.servers), s.attachedAt
	resuming := id != 0
	if resuming {
		// A server rounds expiry up to its tick, which is half a timeout at most by default.
		limit = s.timeout * 3 / 2
	}
	s.mu.Unlock()
	if err := s.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(s.life, limit,
		fmt.Errorf("gave up after %v (see %s)", limit, s.cfg.SessionTimeoutKey))
	defer cancel()
	if resuming {
		s.cfg.Logger.Warn("lost the connection to ZooKeeper", "server", servers[len(servers)-1], "session", sessionName(id))
		// A server that accepts us and hangs up at once must not cause a busy loop.
		wait.For(ctx, firstPause-time.Since(since), nil)
	}

	patience := firstPatience
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, maxPause) {
		c, err := s.race(ctx, servers, handshake{cfg: &s.cfg, request: request, patience: patience, resuming: resuming})
		switch {
		case err == nil:
			if err := s.attach(c); err != nil {
				c.discard()
				return nil, err
			}
			s.cfg.Logger.Info("connected to ZooKeeper", "server", c.server, "session", sessionName(c.sessionID), "timeout", c.timeout)
			return c, nil
		case errors.Is(err, ErrExpired):
			return nil, fmt.Errorf("%w (session %s; see %s)", ErrExpired, sessionName(id), s.cfg.SessionTimeoutKey)
		case !resuming && errors.Is(err, ErrAuthFailed):
			return nil, s.unreachable(ErrAuthFailed)
		case errors.Is(err, errSilent):
			patience = min(2*patience, maxPatience)
		case !resuming && s.cfg.FailFast && ctx.Err() == nil:
			return nil, s.unreachable(errors.New("tried each server once"))
		}
		wait.For(ctx, pause, nil)
	}
	return nil, s.unreachable(context.Cause(ctx))
}

// race tries each server once, starting the next as soon as one fails or is slow.
// It returns the first connection made, or all the errors.
func (s *Session) race(ctx context.Context, servers []string, h handshake) (*connection, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h.turn = make(chan struct{}, 1)
	won, failed := make(chan *connection), make(chan error, len(servers))
	attempt := func(server string) {
		c, err := h.run(ctx, server)
		if err != nil {
			if ctx.Err() == nil {
				s.noteFailure(server, err)
			}
			failed <- err
			return
		}
		select {
		case won <- c:
		case <-ctx.Done():
			c.discard()
			failed <- ctx.Err()
		}
	}

	var errs []error
	for started := 0; len(errs) < len(servers); {
		var slow <-chan time.Time
		if started < len(servers) {
			s.noteAttempt(servers[started])
			go attempt(servers[started])
			started++
			slow = time.After(stagger)
		}
		select {
		case c := <-won:
			return c, nil
		case err := <-failed:
			if errors.Is(err, ErrExpired) {
				return nil, err
			}
			errs = append(errs, err)
		case <-slow:
		}
	}
	return nil, errors.Join(errs...)
}

// noteAttempt has a server count as silent until more is known.
func (s *Session) noteAttempt(server string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failures[server] == nil {
		s.failures[server] = errSilent
	}
}

func (s *Session) noteFailure(server string, err error) {
	s.cfg.Logger.Debug("cannot use a ZooKeeper server", "server", server, "error", err)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[server] = err
}

// unreachable explains a failure to connect, server by server.
func (s *Session) unreachable(cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var details strings.Builder
	for _, server := range slices.Sorted(maps.Keys(s.failures)) {
		fmt.Fprintf(&details, "; %s: %v", server, s.failures[server])
	}
	return fmt.Errorf("%w: %w%s", ErrUnreachable, cause, details.String())
}
