// Package ipc speaks version 9 of Hadoop's RPC protocol, as client and server.
//
// Requests and responses are encoded protobuf messages. A call is sent at most
// once, and OutcomeOf tells from its error whether it may have run. Bound a
// call with Timeout.Context, so that the error names the setting.
package ipc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"zkfc/internal/hadoop/wire"
	"zkfc/internal/wait"
)

// Client defaults, as Hadoop's.
const (
	DefaultConnectTimeout = 20 * time.Second
	DefaultPingInterval   = time.Minute
)

// DialFunc opens a connection. It is given the unresolved host:port each time.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// Invoker makes calls of one protocol. A *Client redials as needed; a *Conn
// reaches only the process that it first reached.
type Invoker interface {
	Call(ctx context.Context, method string, request []byte) ([]byte, error)
}

// ClientOptions says how to connect. One value can serve many clients.
type ClientOptions struct {
	// User is the name given under simple authentication.
	User string
	// Auth turns Kerberos on.
	Auth ClientAuth
	// AllowSimpleFallback accepts a server that has Kerberos off.
	AllowSimpleFallback bool
	// ConnectTimeout covers name resolution, TCP and authentication together.
	ConnectTimeout wait.Timeout
	PingInterval   time.Duration
	Dial           DialFunc
}

// Client keeps one connection to one protocol of one server, and shares it
// among concurrent calls.
type Client struct {
	address, protocol string
	options           ClientOptions
	life              context.Context
	end               context.CancelCauseFunc
	dialTurn          chan struct{} // Held while dialling; a waiter can give up.

	mu   sync.Mutex
	conn *Conn
}

// NewClient does no I/O: the first Call or Connect dials.
func NewClient(address, protocol string, options ClientOptions) *Client {
	if options.ConnectTimeout == (wait.Timeout{}) {
		options.ConnectTimeout = wait.Timeout{Key: "ipc.client.connect.timeout", Duration: DefaultConnectTimeout}
	}
	if options.PingInterval <= 0 {
		options.PingInterval = DefaultPingInterval
	}
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext // Go sets TCP_NODELAY and keep-alive.
	}
	c := &Client{address: address, protocol: protocol, options: options, dialTurn: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// Address is the server's host:port.
func (c *Client) Address() string { return c.address }

// Call sends one request, dialling first if no connection stands.
func (c *Client) Call(ctx context.Context, method string, request []byte) ([]byte, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, &CallError{c.address, method, NotSent, err}
	}
	return conn.Call(ctx, method, request)
}

// Connect returns the standing connection, dialling if there is none. Under
// simple authentication success shows only that the port is open.
func (c *Client) Connect(ctx context.Context) (*Conn, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, &CallError{Address: c.address, Outcome: NotSent, Err: err}
	}
	return conn, nil
}

// Standing returns the live connection, or nil.
func (c *Client) Standing() *Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil || c.conn.Err() != nil {
		return nil
	}
	return c.conn
}

// Close ends the connection and any dial, and fails all later calls.
func (c *Client) Close() error {
	c.end(ErrClosed)
	if conn := c.Standing(); conn != nil {
		return conn.Close()
	}
	return nil
}

func (c *Client) connect(ctx context.Context) (*Conn, error) {
	if conn := c.Standing(); conn != nil {
		return conn, nil
	}
	if c.life.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := c.options.ConnectTimeout.Context(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	select {
	case c.dialTurn <- struct{}{}:
		defer func() { <-c.dialTurn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if conn := c.Standing(); conn != nil {
		return conn, nil
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, Explain(ctx, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		conn.fail(ErrClosed)
		return nil, ErrClosed
	}
	c.conn = conn
	return conn, nil
}

// Explain replaces the error of an operation that ctx cut short with ctx's
// cause, which names the timeout's key.
func Explain(ctx context.Context, err error) error {
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done() // A socket's copy of the deadline can fire first.
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}

// CallFields makes a call and decodes its reply, which must have the required fields.
func CallFields(ctx context.Context, rpc Invoker, method string, request []byte, required ...wire.Need) (wire.Fields, error) {
	reply, err := rpc.Call(ctx, method, request)
	if err != nil {
		return nil, err
	}
	fields, err := wire.Parse(reply, required...)
	if err != nil {
		return nil, fmt.Errorf("reply to %s: %w", method, err)
	}
	return fields, nil
}
