package zookeeper

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"log/slog"
	"net"
	"time"
)

// link is what the library takes for a socket. The library's first write is its
// connect request; link carries that to whichever server accepts it, and shows
// the library only a successful reply, once authentication is done. So the
// library never sees an expiry, which it would answer with a new session.
//
// The library calls Write once before it starts the goroutines that share a link.
type link struct {
	net.Conn // Nil until the first Write has succeeded.
	session  *Session
	reply    []byte // What the library has yet to read of the connect reply.
}

// Write takes one whole frame, as the library always writes.
func (l *link) Write(frame []byte) (int, error) {
	if l.Conn != nil {
		l.requestWatch(frame)
		return l.Conn.Write(frame)
	}
	// The library reuses frame at once, while attempts that lost may still be sending it.
	c, err := l.session.connect(bytes.Clone(frame))
	if err != nil {
		l.session.cancel(err)
		return 0, err
	}
	l.Conn, l.reply = c.socket, c.reply
	return len(frame), nil
}

// requestWatch sets the watch flag, a read's last byte, if a mirror covers its path.
// The library's own watches are avoided: they pile up until they fire, and
// restoring them after a reconnect is a data race. A server keeps one per path.
func (l *link) requestWatch(frame []byte) {
	const opcodeAt, pathAt = 8, 16
	if len(frame) <= pathAt {
		return
	}
	switch opcode := binary.BigEndian.Uint32(frame[opcodeAt:]); opcode {
	case opExists, opGetData, opGetChildren2:
		if flagAt := len(frame) - 1; l.session.mirrored(string(frame[pathAt:flagAt])) {
			frame[flagAt] = 1
		}
	}
}

func (l *link) Read(p []byte) (int, error) {
	if len(l.reply) == 0 {
		return l.Conn.Read(p)
	}
	n := copy(p, l.reply)
	l.reply = l.reply[n:]
	return n, nil
}

func (l *link) Close() error {
	l.session.detach(l.Conn)
	return nil
}

func (l *link) SetWriteDeadline(t time.Time) error {
	if l.Conn == nil {
		return nil
	}
	return l.Conn.SetWriteDeadline(t)
}

// oneHost keeps the library from choosing servers, resolving names or sleeping
// between rounds. Only after the session's end is it sent to sleep, until closed.
type oneHost struct{ life context.Context }

func (oneHost) Init([]string) error    { return nil }
func (oneHost) Len() int               { return 1 }
func (oneHost) Connected()             {}
func (h oneHost) Next() (string, bool) { return "ensemble", h.life.Err() != nil }

type libraryLog struct{ logger *slog.Logger }

func (l libraryLog) Printf(format string, args ...any) {
	l.logger.Debug("ZooKeeper client library", "detail", fmt.Sprintf(format, args...))
}
