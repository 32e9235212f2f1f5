package ipc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"zkfc/internal/hadoop/wire"
)

// serverConn is the server's side of one connection.
type serverConn struct {
	server  *Server
	socket  net.Conn
	stream  io.ReadWriter
	caller  Caller
	writing sync.Mutex
}

// rejection is an error that the client is told before its connection closes.
type rejection struct {
	detail uint64
	*RemoteError
}

func reject(detail uint64, class, format string, args ...any) error {
	return rejection{detail, &RemoteError{class, fmt.Sprintf(format, args...)}}
}

func (s *Server) serveConn(socket net.Conn) {
	defer socket.Close()
	defer context.AfterFunc(s.life, func() { socket.Close() })()
	c := &serverConn{server: s, socket: socket, stream: buffered(socket)}
	if tcp, ok := socket.RemoteAddr().(*net.TCPAddr); ok {
		c.caller.Address = tcp.AddrPort().Addr().Unmap()
	}
	_ = socket.SetDeadline(time.Now().Add(s.options.HandshakeTimeout))
	err := c.handshake()
	for err == nil {
		err = c.serveFrame()
	}
	if errors.Is(asPeerClosed(err), ErrPeerClosed) || errors.Is(err, net.ErrClosed) {
		return
	}
	s.options.Logger.Warn("closing an RPC connection", "peer", socket.RemoteAddr().String(), "error", err)
	refusal, ok := errors.AsType[rejection](err)
	if !ok {
		refusal = rejection{detailInvalidHeader, &RemoteError{classServer, err.Error()}}
	}
	c.reply(request{callID: callIDSetup, retryCount: noRetryCount}.failure(statusFatal, refusal.detail, refusal.RemoteError))
	c.awaitHangUp()
}

// awaitHangUp gives the client a moment to read its rejection. Closing with
// input unread would reset the connection, and Java would report only that.
func (c *serverConn) awaitHangUp() {
	_ = c.socket.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.CopyN(io.Discard, c.socket, MaxSASLBytes)
}

func (c *serverConn) reply(frame []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	_ = c.socket.SetWriteDeadline(time.Now().Add(replyTimeout))
	if _, err := c.stream.Write(frame); err != nil {
		c.socket.Close()
	}
}

func (c *serverConn) serveFrame() error {
	_ = c.socket.SetReadDeadline(time.Now().Add(c.server.options.IdleTimeout))
	req, err := readRequest(c.stream, MaxRequestBytes)
	switch {
	case err != nil:
		return err
	case req.callID == callIDPing:
		return nil
	case req.callID < 0:
		return fmt.Errorf("unexpected call id %d", req.callID)
	}
	target, rest, err := cutFields(req.rest, wire.Delimited(1), wire.Delimited(2), wire.Varint(3))
	if err != nil {
		return fmt.Errorf("method header: %w", err)
	}
	body, _, err := cutMessage(rest)
	if err != nil {
		return fmt.Errorf("request: %w", err)
	}
	work := func() { c.reply(c.answer(req, target.Text(2), target.Text(1), target.Uint(3), body)) }
	if refusal := c.server.startHandler(work); refusal != nil {
		c.reply(req.failure(statusError, detailServer, refusal))
	}
	return nil
}

func (c *serverConn) answer(req request, protocol, method string, version uint64, body []byte) []byte {
	s := c.server
	s.mu.Lock()
	methods, known := s.protocols[protocol]
	s.mu.Unlock()
	refuse := func(detail uint64, class, message string) []byte {
		return req.failure(statusError, detail, &RemoteError{class, message})
	}
	switch {
	case !known:
		return refuse(detailNoSuchProtocol, ClassNoSuchProtocol, "Unknown protocol: "+protocol)
	case version != protocolVersion:
		return refuse(detailProtocolVersion, classVersionMismatch, fmt.Sprintf("%s has no version %d", protocol, version))
	case methods[method] == nil:
		return refuse(detailNoSuchMethod, ClassNoSuchMethod, protocol+" has no method "+method)
	}
	result, err := c.run(protocol, methods[method], body)
	if err == nil {
		return req.success(result)
	}
	// Only a bare RemoteError chooses the class: a wrapped one is some other
	// server's answer, and its context must not be lost.
	remote, ok := err.(*RemoteError) //nolint:errorlint
	if !ok {
		remote = &RemoteError{ClassIO, err.Error()}
	}
	return req.failure(statusError, detailApplication, remote)
}

func (c *serverConn) run(protocol string, handler Handler, body []byte) ([]byte, error) {
	s := c.server
	if authorize := s.options.Authorize; authorize != nil {
		if err := authorize(s.life, c.caller, protocol); err != nil {
			s.options.Logger.Warn("refusing an RPC call", "caller", c.caller.Principal,
				"peer", c.caller.Address.String(), "protocol", protocol, "error", err)
			return nil, err
		}
	}
	return handler(s.life, c.caller, body)
}
