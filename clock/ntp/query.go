package ntp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/beevik/ntp"
)

const (
	queryTimeout = time.Second
	// A RATE kiss doubles the pause between queries, within these limits.
	minRatePause = 16 * time.Second
	maxRatePause = 1024 * time.Second
)

// kiss is a server's request to ask less often, or never (RFC 5905, 7.4).
type kiss string

func (k kiss) Error() string { return fmt.Sprintf("it sent the kiss code %q", string(k)) }

// query asks one server for the time.
func (m *Monitor) query(parent context.Context, address string) (sample, error) {
	ctx, cancel := context.WithTimeout(parent, queryTimeout)
	defer cancel()
	before := m.read()
	reply, err := ntp.QueryWithOptions(address, ntp.QueryOptions{
		Timeout:       queryTimeout,
		GetSystemTime: func() time.Time { return m.read().wall },
		Dialer: func(_, remote string) (net.Conn, error) {
			conn, err := m.dial(ctx, "udp", remote)
			if err == nil {
				context.AfterFunc(ctx, func() { conn.Close() })
			}
			return conn, err
		},
	})
	after := m.read()
	switch {
	case errors.Is(err, net.ErrClosed) || errors.Is(err, os.ErrDeadlineExceeded):
		return sample{}, fmt.Errorf("no answer within %v; check ha.ntp.servers", queryTimeout)
	case err != nil:
		return sample{}, err
	case reply.IsKissOfDeath() && reply.KissCode != "":
		return sample{}, kiss(reply.KissCode)
	case after.stepSince(before).Abs() >= minStep:
		return sample{}, errors.New("the wall clock was stepped during the query")
	}
	if err := reply.Validate(); err != nil {
		return sample{}, fmt.Errorf("its time is unusable: %w", err)
	}
	return sample{after, estimate{offset: -reply.ClockOffset, bound: reply.RootDistance}}, nil
}

func (s *server) record(got sample, err error) {
	s.asking, s.tried, s.problem = false, true, err
	if err == nil {
		s.last, s.misses = got, 0
		return
	}
	s.misses++
	switch code, _ := errors.AsType[kiss](err); code {
	case "RATE":
		s.minPause = min(max(2*s.minPause, minRatePause), maxRatePause)
	case "DENY", "RSTR":
		s.denied, s.misses = true, maxMisses
	}
}
