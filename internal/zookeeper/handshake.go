package zookeeper

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

// The few parts of ZooKeeper's protocol that are spoken beneath the library.
const (
	opExists       = 3
	opGetData      = 4
	opGetChildren2 = 12
	opAuth         = 100
	opSASL         = 102
	opClose        = -11

	xidAuth        = -4
	codeAuthFailed = -115

	// maxHandshakeFrame is far above any connect reply or Kerberos token.
	maxHandshakeFrame = 64 << 10
)

// connection is a socket on which a server has accepted the session and its credentials.
type connection struct {
	server    string
	socket    net.Conn
	reply     []byte // The connect reply, with its length.
	sessionID int64
	timeout   time.Duration
	fresh     bool // The session was created on this connection.
}

// handshake is one round's way of making connections.
type handshake struct {
	cfg      *Config
	request  []byte // The library's connect request, with its length.
	patience time.Duration
	resuming bool
	turn     chan struct{} // Held by the one attempt that is resuming the session.
}

func (h handshake) run(ctx context.Context, server string) (*connection, error) {
	host, _, err := net.SplitHostPort(server)
	if err != nil {
		return nil, err
	}
	// Credentials come first, so that a slow KDC is not blamed on the server.
	var exchange SASLExchange
	if h.cfg.SASL != nil {
		exchange, err = h.cfg.SASL.Start(ctx, host)
		if err != nil {
			return nil, fmt.Errorf("SASL: %w", err)
		}
	}
	socket, err := h.dial(ctx, server, host)
	if err != nil {
		return nil, err
	}
	c := &connection{server: server, socket: socket, fresh: !h.resuming}
	if err := h.open(ctx, c, exchange); err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

func (h handshake) withPatience(ctx context.Context, step string) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, h.patience, fmt.Errorf("%w to %s in %v", errSilent, step, h.patience))
}

func (h handshake) dial(ctx context.Context, server, host string) (net.Conn, error) {
	ctx, cancel := h.withPatience(ctx, "the lookup or connection attempt")
	defer cancel()
	socket, err := h.cfg.Dial(ctx, "tcp", server)
	if err == nil && h.cfg.TLS != nil {
		socket, err = secure(ctx, socket, h.cfg.TLS, host)
	}
	// The dialer has a timer of its own, which can fire just before the context's.
	if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
		<-ctx.Done()
		return nil, context.Cause(ctx)
	}
	return socket, err
}

// open establishes the session on c and authenticates.
func (h handshake) open(ctx context.Context, c *connection, exchange SASLExchange) (err error) {
	if h.resuming {
		// Two servers asked at once would take the session from each other.
		select {
		case h.turn <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		defer func() {
			if err != nil {
				<-h.turn
			}
		}()
	}
	ctx, cancel := h.withPatience(ctx, "the handshake")
	defer cancel()
	stop := context.AfterFunc(ctx, func() { hangUp(c.socket) })
	if err = c.establish(h.request); err == nil {
		err = c.authenticate(exchange, h.cfg.Auth)
	}
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

func (c *connection) establish(request []byte) (err error) {
	const timeoutAt, idAt, end = 8, 12, 20
	c.reply, err = c.roundTrip(request, end)
	if err != nil {
		return err
	}
	c.timeout = time.Duration(int32(binary.BigEndian.Uint32(c.reply[timeoutAt:]))) * time.Millisecond
	c.sessionID = int64(binary.BigEndian.Uint64(c.reply[idAt:]))
	if c.sessionID != 0 && c.timeout > 0 {
		return nil
	}
	if c.fresh {
		return errors.New("the server granted no session")
	}
	return ErrExpired
}

// authenticate runs on every connection, as identity belongs to it and not to the session.
func (c *connection) authenticate(exchange SASLExchange, auths []Auth) error {
	if exchange != nil {
		if err := c.negotiate(exchange); err != nil {
			return fmt.Errorf("SASL: %w", err)
		}
	}
	for i, auth := range auths {
		body := appendBuffer(appendBuffer(make([]byte, 4), []byte(auth.Scheme)), []byte(auth.Secret))
		if _, err := c.call(xidAuth, opAuth, body); err != nil {
			// Not even the scheme is named: where it was forgotten, that is the user's name.
			return fmt.Errorf("auth entry %d: %w", i+1, err)
		}
	}
	return nil
}

// call sends one request and returns the body of its reply.
func (c *connection) call(xid, opcode int32, body []byte) ([]byte, error) {
	const codeAt, bodyAt = 16, 20
	reply, err := c.roundTrip(requestFrame(xid, opcode, body), bodyAt)
	if err != nil {
		return nil, err
	}
	switch code := int32(binary.BigEndian.Uint32(reply[codeAt:])); code {
	case 0:
		return reply[bodyAt:], nil
	case codeAuthFailed:
		return nil, ErrAuthFailed
	default:
		return nil, fmt.Errorf("the server answered with error %d", code)
	}
}

// roundTrip writes a frame and reads one of at least minimum bytes, its length included.
func (c *connection) roundTrip(frame []byte, minimum uint32) ([]byte, error) {
	if _, err := c.socket.Write(frame); err != nil {
		return nil, err
	}
	reply := make([]byte, 4)
	if _, err := io.ReadFull(c.socket, reply); err != nil {
		return nil, fmt.Errorf("the server hung up, as one does that has no quorum, has too many clients, expects TLS or has lost data: %w", err)
	}
	size := binary.BigEndian.Uint32(reply)
	if size > maxHandshakeFrame || size+4 < minimum {
		return nil, fmt.Errorf("the answer is not ZooKeeper's: it starts with %q", reply)
	}
	reply = append(reply, make([]byte, size)...)
	_, err := io.ReadFull(c.socket, reply[4:])
	return reply, err
}

// discard hangs up, and first ends the session if nobody else knows of it.
func (c *connection) discard() {
	if c.fresh && c.sessionID != 0 {
		// Should this fail, the session owns nothing and will expire.
		_ = c.socket.SetDeadline(time.Now().Add(closeTimeout))
		_, _ = c.call(1, opClose, nil)
	}
	hangUp(c.socket)
}

func requestFrame(xid, opcode int32, body []byte) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(xid)), uint32(opcode))
	return appendBuffer(nil, append(header, body...))
}

func appendBuffer(to, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(to, uint32(len(data))), data...)
}
