package ipc

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"time"
)

// Server limits, where ServerOptions leaves them unset.
const (
	DefaultMaxConnections   = 256
	DefaultMaxHandlers      = 64
	DefaultHandshakeTimeout = 30 * time.Second // A client may be waiting for its KDC.
	DefaultIdleTimeout      = 5 * DefaultPingInterval
)

const (
	replyTimeout     = 10 * time.Second
	acceptRetryPause = 100 * time.Millisecond
)

// Caller is who made a call.
type Caller struct {
	User      string // The short name.
	Principal string // The full name; under simple authentication, as claimed.
	Kerberos  bool
	Address   netip.Addr
}

// Handler serves one method. As in Hadoop, it runs on if the client goes away;
// ctx ends when the server stops. An error that is not a *RemoteError reaches
// the client as an IOException.
type Handler func(ctx context.Context, caller Caller, request []byte) ([]byte, error)

// Methods maps a protocol's method names to their handlers.
type Methods map[string]Handler

// Authorizer may refuse a call, with an error as a Handler's.
type Authorizer func(ctx context.Context, caller Caller, protocol string) error

// ServerOptions configures a Server. The zero value lets anyone in.
type ServerOptions struct {
	// Auth makes Kerberos a condition of connecting.
	Auth ServerAuth
	// ShortName maps a principal to a user. Nil leaves names as they are.
	ShortName func(principal string) (string, error)
	// Authorize runs before every call of every protocol.
	Authorize Authorizer
	Logger    *slog.Logger

	MaxConnections   int
	MaxHandlers      int
	HandshakeTimeout time.Duration
	IdleTimeout      time.Duration
}

// Server serves any number of protocols on one listener.
type Server struct {
	options  ServerOptions
	life     context.Context // Its end closes connections and cancels handlers.
	end      context.CancelFunc
	draining context.Context // Its end closes listeners and refuses new calls.
	drain    context.CancelFunc

	connections, handlers chan struct{} // Semaphores.
	running               sync.WaitGroup

	mu        sync.Mutex
	protocols map[string]Methods
	listeners []net.Listener
}

// NewServer returns a server with no protocols.
func NewServer(options ServerOptions) *Server {
	setDefault(&options.MaxConnections, DefaultMaxConnections)
	setDefault(&options.MaxHandlers, DefaultMaxHandlers)
	setDefault(&options.HandshakeTimeout, DefaultHandshakeTimeout)
	setDefault(&options.IdleTimeout, DefaultIdleTimeout)
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{
		options:     options,
		connections: make(chan struct{}, options.MaxConnections),
		handlers:    make(chan struct{}, options.MaxHandlers),
		protocols:   map[string]Methods{},
	}
	s.life, s.end = context.WithCancel(context.Background())
	s.draining, s.drain = context.WithCancel(s.life)
	return s
}

func setDefault[T int | time.Duration](value *T, fallback T) {
	if *value <= 0 {
		*value = fallback
	}
}

// Register serves version 1 of the named protocol.
func (s *Server) Register(protocol string, methods Methods) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.protocols[protocol] = methods
}

// Serve accepts connections until Shutdown or Close, and then returns nil.
// It closes the listener.
func (s *Server) Serve(listener net.Listener) error {
	defer listener.Close()
	s.mu.Lock()
	s.listeners = append(s.listeners, listener)
	s.mu.Unlock()
	for s.draining.Err() == nil {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			s.admit(socket)
		case s.draining.Err() != nil:
		case errors.Is(err, net.ErrClosed):
			return err
		default: // Such as running out of descriptors, which passes.
			s.options.Logger.Warn("cannot accept an RPC connection", "error", err)
			time.Sleep(acceptRetryPause)
		}
	}
	return nil
}

func (s *Server) admit(socket net.Conn) {
	select {
	case s.connections <- struct{}{}:
		go func() {
			defer func() { <-s.connections }()
			s.serveConn(socket)
		}()
	default:
		s.options.Logger.Warn("refusing an RPC connection: too many are open",
			"peer", socket.RemoteAddr().String(), "limit", s.options.MaxConnections)
		socket.Close()
	}
}

// startHandler runs work in the background, or says why not.
func (s *Server) startHandler(work func()) *RemoteError {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.draining.Err() != nil {
		return &RemoteError{ClassRetriable, "the server is stopping"}
	}
	select {
	case s.handlers <- struct{}{}:
		s.running.Go(func() {
			defer func() { <-s.handlers }()
			work()
		})
		return nil
	default:
		return &RemoteError{ClassRetriable, "the server is running too many calls"}
	}
}

// Shutdown frees the port, lets running calls answer until ctx ends, and then
// closes every connection.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.end()
	s.stopAccepting()
	finished := make(chan struct{})
	go func() {
		s.running.Wait()
		close(finished)
	}()
	select {
	case <-finished:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Close stops at once. It cancels running handlers and does not wait for them.
func (s *Server) Close() error {
	s.stopAccepting()
	s.end()
	return nil
}

func (s *Server) stopAccepting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.drain()
	for _, listener := range s.listeners {
		listener.Close()
	}
}
