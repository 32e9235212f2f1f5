package guard

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// flushTimeout bounds the wait for a peer that has stopped reading.
const flushTimeout = 5 * time.Second

// mailbox is a queue whose put never blocks. Its length is bounded by the
// timeouts after which each side gives up on the other.
type mailbox[T any] struct {
	filled chan struct{}
	mu     sync.Mutex
	items  []T
}

func newMailbox[T any]() *mailbox[T] { return &mailbox[T]{filled: make(chan struct{}, 1)} }

func (m *mailbox[T]) put(item T) {
	m.mu.Lock()
	m.items = append(m.items, item)
	m.mu.Unlock()
	select {
	case m.filled <- struct{}{}:
	default:
	}
}

func (m *mailbox[T]) take() (items []T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	items, m.items = m.items, nil
	return items
}

// link is one end of the socket pair between a guard and a daemon.
type link struct {
	conn    *net.UnixConn
	in      chan message // Closed after the peer's last message.
	out     *mailbox[message]
	closed  chan struct{}
	flushed chan struct{} // Closed once a goodbye is written, or nothing more can be.
}

// newLink takes over f. Its own descriptor is closed on exec.
func newLink(f *os.File) (*link, error) {
	defer f.Close()
	conn, err := net.FileConn(f)
	if err != nil {
		return nil, err
	}
	unixConn, ok := conn.(*net.UnixConn)
	if !ok {
		conn.Close()
		return nil, errors.New("not a Unix socket")
	}
	l := &link{
		conn: unixConn, in: make(chan message), out: newMailbox[message](),
		closed: make(chan struct{}), flushed: make(chan struct{}),
	}
	go l.readAll()
	go l.writeAll()
	return l, nil
}

func (l *link) send(m message) { l.out.put(m) }

func (l *link) flush() {
	select {
	case <-l.flushed:
	case <-time.After(flushTimeout):
	}
}

// remaining returns what a dead peer had sent, even if a child of its still holds the socket.
func (l *link) remaining() <-chan message {
	_ = l.conn.CloseRead()
	return l.in
}

func (l *link) close() {
	close(l.closed)
	l.conn.Close()
}

func (l *link) readAll() {
	defer close(l.in)
	decoder := json.NewDecoder(l.conn)
	for {
		var m message
		if decoder.Decode(&m) != nil {
			return
		}
		select {
		case l.in <- m:
		case <-l.closed:
			return
		}
	}
}

func (l *link) writeAll() {
	defer close(l.flushed)
	for {
		select {
		case <-l.closed:
			return
		case <-l.out.filled:
		}
		for _, m := range l.out.take() {
			if json.NewEncoder(l.conn).Encode(m) != nil || m.Op == opGoodbye {
				return
			}
		}
	}
}
