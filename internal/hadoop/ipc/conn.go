package ipc

import (
	"context"
	"errors"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"zkfc/internal/hadoop/wire"
)

// Conn is one connection of a Client. It is never revived.
type Conn struct {
	client     *Client
	socket     net.Conn
	stream     io.ReadWriter
	clientID   []byte
	writeTurn  chan struct{} // Held while writing; a waiter can give up.
	life       context.Context
	end        context.CancelCauseFunc
	unanswered atomic.Int64 // Calls, abandoned ones too, that have had no reply.

	mu      sync.Mutex
	nextID  int32
	pending map[int32]chan response
	replies uint64
}

func newConn(client *Client, socket net.Conn, stream io.ReadWriter, clientID []byte) *Conn {
	c := &Conn{
		client: client, socket: socket, stream: stream, clientID: clientID,
		writeTurn: make(chan struct{}, 1), pending: map[int32]chan response{},
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	go c.readLoop()
	go c.pingLoop()
	return c
}

// Done is closed as soon as the connection ends, with or without a call on it.
func (c *Conn) Done() <-chan struct{} { return c.life.Done() }

// Err is nil until Done. It is ErrPeerClosed after EOF or a reset, which hints
// at the server's exit without proving it: a busy server closes idle connections.
func (c *Conn) Err() error { return context.Cause(c.life) }

// Close ends this connection. Its Client dials another when next needed.
func (c *Conn) Close() error {
	c.fail(ErrClosed)
	return nil
}

func (c *Conn) fail(cause error) {
	c.end(cause)
	// Discard unsent bytes, or the kernel could deliver an abandoned call
	// minutes later, when a partition heals.
	if tcp, ok := c.socket.(*net.TCPConn); ok && c.unanswered.Load() > 0 {
		_ = tcp.SetLinger(0)
	}
	c.socket.Close()
}

// Call sends one request on this connection. If it reaches its deadline with
// the server silent throughout and no other call waiting, the connection is
// dropped, since it may lead nowhere.
func (c *Conn) Call(ctx context.Context, method string, request []byte) ([]byte, error) {
	body, outcome, err := c.call(ctx, method, request)
	if err != nil {
		return nil, &CallError{c.client.address, method, outcome, err}
	}
	return body, nil
}

func (c *Conn) call(ctx context.Context, method string, request []byte) ([]byte, Outcome, error) {
	answer := make(chan response, 1)
	c.mu.Lock()
	id, repliesBefore := c.nextID, c.replies
	c.nextID = (id + 1) & math.MaxInt32
	c.pending[id] = answer
	c.unanswered.Add(1)
	c.mu.Unlock()

	target := wire.Message{}.Text(1, method).Text(2, c.client.protocol).Uint(3, protocolVersion)
	err := c.send(ctx, requestFrame(id, c.clientID, target, request))
	if err == nil {
		select {
		case reply := <-answer:
			return reply.body, Answered, reply.err
		case <-ctx.Done():
		case <-c.Done():
		}
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, id)
	switch {
	case err != nil:
		c.unanswered.Add(-1)
		return nil, NotSent, err
	case len(answer) > 0:
		reply := <-answer
		return reply.body, Answered, reply.err
	case ctx.Err() == nil:
		return nil, Unknown, c.Err()
	case errors.Is(ctx.Err(), context.DeadlineExceeded) && len(c.pending) == 0 && c.replies == repliesBefore:
		c.fail(errSilent)
	}
	return nil, Unknown, context.Cause(ctx)
}

// send returns an error only if it wrote nothing. A failed write ends the
// connection instead.
func (c *Conn) send(ctx context.Context, frame []byte) error {
	select {
	case c.writeTurn <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.Done():
		return c.Err()
	}
	for _, err := range []error{context.Cause(ctx), c.Err()} {
		if err != nil {
			<-c.writeTurn
			return err
		}
	}
	// The write outlives ctx: half a frame would ruin the other calls.
	go func() {
		defer func() { <-c.writeTurn }()
		_, err := c.stream.Write(frame)
		// If the peer closed, the reader will say so, after any last words.
		if err != nil && !errors.Is(asPeerClosed(err), ErrPeerClosed) {
			c.fail(err)
		}
	}()
	return nil
}

func (c *Conn) readLoop() {
	for {
		reply, err := readResponse(c.stream, MaxResponseBytes)
		if err != nil {
			c.fail(asPeerClosed(err))
			return
		}
		c.deliver(reply)
		if reply.status == statusFatal {
			c.fail(reply.err)
			return
		}
	}
}

func (c *Conn) deliver(reply response) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A server that turns the connection itself away has run none of its calls.
	turnedAway := reply.status == statusFatal && reply.callID < 0 && c.replies == 0 &&
		(reply.detail == detailUnauthorized || reply.detail == detailIPCVersion)
	c.replies++
	c.unanswered.Add(-1)
	for id, answer := range c.pending {
		if id == reply.callID || turnedAway {
			answer <- reply
			delete(c.pending, id)
		}
	}
}

// pingLoop keeps servers and firewalls from closing the connection as idle.
func (c *Conn) pingLoop() {
	ticker := time.NewTicker(c.client.options.PingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-c.Done():
			return
		case <-ticker.C:
			_ = c.send(c.life, requestFrame(callIDPing, c.clientID)) // Fails only once Done.
		}
	}
}
