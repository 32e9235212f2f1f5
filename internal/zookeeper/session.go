package zookeeper

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	// MaxRequestBytes bounds one Multi, paths and ACLs included.
	MaxRequestBytes = 512 << 10
	// maxReplyBytes admits the largest znode that a server allows by default.
	maxReplyBytes = 1<<20 + 1<<10
	// maxCalls bounds the calls under way, abandoned ones included. More wait their turn.
	maxCalls = 256
	// closeTimeout bounds the wait for the server to confirm a Close.
	closeTimeout = time.Second
)

// Session is one ZooKeeper session. It moves between servers but is never
// renewed: once Done is closed, dial another. It is safe for concurrent use.
type Session struct {
	cfg    Config
	conn   *zk.Conn
	life   context.Context // Its cause says why the session ended.
	cancel context.CancelCauseFunc
	calls  chan struct{} // Holds one token for each call under way.
	shut   sync.Once

	mu         sync.Mutex
	id         int64
	timeout    time.Duration
	servers    []string      // In the order to try; the current or last one is at the end.
	socket     net.Conn      // Nil while disconnected.
	connected  chan struct{} // Closed while there is a socket.
	attachedAt time.Time
	failures   map[string]error // Why each server was last found unusable.
	mirrors    []*mirror
	abandoned  []<-chan struct{} // Calls that their callers gave up on; each closes when it settles.
}

// Dial opens a session. It tries the servers in random order, overlapping the
// attempts so that a dead one costs little, until ctx ends or the session
// timeout has passed. The session outlives ctx.
func Dial(ctx context.Context, cfg Config) (*Session, error) {
	cfg, err := cfg.completed()
	if err != nil {
		return nil, err
	}
	s := &Session{
		cfg:       cfg,
		calls:     make(chan struct{}, maxCalls),
		servers:   slices.Clone(cfg.Servers),
		connected: make(chan struct{}),
		failures:  map[string]error{},
	}
	rand.Shuffle(len(s.servers), func(i, j int) { s.servers[i], s.servers[j] = s.servers[j], s.servers[i] })
	s.life, s.cancel = context.WithCancelCause(context.Background())
	firstConnection := s.connected

	s.conn, _, err = zk.Connect(cfg.Servers, cfg.SessionTimeout,
		zk.WithHostProvider(oneHost{s.life}),
		zk.WithDialer(func(_, _ string, _ time.Duration) (net.Conn, error) { return &link{session: s}, nil }),
		zk.WithEventCallback(s.notifyMirrors),
		zk.WithLogger(libraryLog{cfg.Logger}),
		zk.WithLogInfo(false),
		zk.WithMaxBufferSize(maxReplyBytes),
		zk.WithMaxConnBufferSize(MaxRequestBytes))
	if err != nil {
		s.cancel(err)
		return nil, err
	}
	context.AfterFunc(s.life, s.shutDown)

	select {
	case <-firstConnection:
		return s, nil
	case <-ctx.Done():
		s.cancel(s.unreachable(context.Cause(ctx)))
	case <-s.Done():
	}
	return nil, s.Err()
}

// ID is the session's id: the EphemeralOwner of its ephemeral znodes.
func (s *Session) ID() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.id
}

// Timeout is the session timeout that the server granted.
func (s *Session) Timeout() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.timeout
}

// Done is closed on expiry, on Close, and when no server has accepted the
// session for one and a half timeouts. In that last case an ensemble that was
// down may bring the session's ephemerals back for one more timeout.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err is nil until Done is closed, then matches ErrExpired, ErrClosed or ErrUnreachable.
func (s *Session) Err() error { return context.Cause(s.life) }

// Server is the server in use, as configured, or "" while disconnected.
func (s *Session) Server() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.socket == nil || s.life.Err() != nil {
		return ""
	}
	return s.servers[len(s.servers)-1]
}

// Kick leaves the current server at once and tries the others first. Calls
// under way end with ErrOutcomeUnknown. While disconnected it does nothing.
func (s *Session) Kick() {
	s.mu.Lock()
	socket := s.socket
	s.mu.Unlock()
	s.detach(socket)
}

// Close ends the session, which removes its ephemeral znodes at once if a server
// is listening, and otherwise leaves them to expire. It takes a second at most.
func (s *Session) Close() {
	s.cancel(ErrClosed)
	s.shutDown()
}

func (s *Session) shutDown() {
	s.shut.Do(func() {
		confirmed := make(chan struct{})
		go func() {
			defer close(confirmed)
			s.conn.Close()
		}()
		s.mu.Lock()
		socket := s.socket
		s.mu.Unlock()
		if socket == nil {
			return
		}
		select {
		case <-confirmed:
		case <-time.After(closeTimeout):
		}
		s.detach(socket)
	})
}

// attach makes c the session's connection, unless the session has ended.
func (s *Session) attach(c *connection) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Err(); err != nil {
		return err
	}
	s.id, s.timeout, s.socket, s.attachedAt = c.sessionID, c.timeout, c.socket, time.Now()
	after := slices.Index(s.servers, c.server) + 1
	s.servers = slices.Concat(s.servers[after:], s.servers[:after])
	clear(s.failures)
	// Watches belong to a connection, so the new one has none yet.
	for _, m := range s.mirrors {
		m.markAll(true)
	}
	close(s.connected)
	return nil
}

// detach closes socket and, if it is the current one, marks the session disconnected.
func (s *Session) detach(socket net.Conn) {
	if socket == nil {
		return
	}
	s.mu.Lock()
	if s.socket == socket {
		s.socket, s.connected = nil, make(chan struct{})
	}
	s.mu.Unlock()
	hangUp(socket)
}

func sessionName(id int64) string { return fmt.Sprintf("%#x", uint64(id)) }
