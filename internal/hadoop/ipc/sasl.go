package ipc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"zkfc/internal/hadoop/wire"
)

// Session is one side of a SASL GSSAPI exchange, and then its security layer.
type Session interface {
	// Step takes the peer's token (nil to begin, on a client) and gives the next.
	Step(token []byte) (reply []byte, done bool, err error)
	// ChunkSize is the most that Wrap may be given, or 0 with no security layer.
	ChunkSize() int
	// Wrap and Unwrap may run at the same time as each other.
	Wrap(plain []byte) ([]byte, error)
	Unwrap(token []byte) ([]byte, error)
}

// ServerName is what a client knows of the server that it is about to trust.
type ServerName struct {
	Service, Host string // The two parts of the principal that the server claims.
	Address       string // The host:port that was dialled.
}

// ClientAuth authenticates clients with Kerberos.
type ClientAuth interface {
	// Principal is the client's full name.
	Principal() string
	// Initiate checks the name that the server claims and begins an exchange.
	Initiate(ctx context.Context, server ServerName) (Session, error)
}

// ServerSession is a Session that learns who the client is.
type ServerSession interface {
	Session
	// Peer is the client's full principal, once Step has reported done.
	Peer() string
}

// ServerAuth authenticates a server's callers with Kerberos.
type ServerAuth interface {
	// Name gives the two parts of the server's principal.
	Name() (service, host string)
	Accept() ServerSession
}

const (
	saslSuccess = iota
	saslNegotiate
	saslInitiate
	saslChallenge
	saslResponse
	saslWrap
)

const (
	methodKerberos  = "KERBEROS"
	mechanismGSSAPI = "GSSAPI"
)

type saslMessage struct {
	state uint64
	token []byte
	auths [][]byte
}

func (m saslMessage) marshal() []byte {
	message := wire.Message{}.Uint(2, m.state)
	// Java insists on the token, even an empty one, in every other state.
	if m.state != saslNegotiate && m.state != saslSuccess {
		message = message.Bytes(3, m.token)
	}
	for _, auth := range m.auths {
		message = message.Bytes(4, auth)
	}
	return message
}

func parseSASL(callID int32, message []byte) (saslMessage, error) {
	if callID != callIDSASL {
		return saslMessage{}, fmt.Errorf("got call %d where a SASL message was due", callID)
	}
	fields, err := wire.Parse(message, wire.Varint(2))
	if err != nil {
		return saslMessage{}, fmt.Errorf("SASL message: %w", err)
	}
	return saslMessage{fields.Uint(2), fields.Bytes(3), fields.Repeated(4)}, nil
}

func kerberosOffer(service, host string) []byte {
	return wire.Message{}.Text(1, methodKerberos).Text(2, mechanismGSSAPI).Text(3, service).Text(4, host)
}

// findKerberos picks the Kerberos entry out of a list of authentication methods.
func findKerberos(auths [][]byte) (service, host string, err error) {
	for _, auth := range auths {
		fields, err := wire.Parse(auth)
		if err != nil {
			return "", "", fmt.Errorf("SASL method: %w", err)
		}
		if fields.Text(1) == methodKerberos && fields.Text(2) == mechanismGSSAPI {
			return fields.Text(3), fields.Text(4), nil
		}
	}
	return "", "", errors.New("the peer does not offer Kerberos authentication")
}

// saslChannel carries SASL messages. The two sides frame them differently.
type saslChannel interface {
	send(saslMessage) error
	receive() (saslMessage, error)
}

type clientChannel struct{ io.ReadWriter }

func (c clientChannel) send(m saslMessage) error {
	_, err := c.Write(requestFrame(callIDSASL, nil, m.marshal()))
	return err
}

func (c clientChannel) receive() (saslMessage, error) {
	reply, err := readResponse(c, MaxSASLBytes)
	if err != nil {
		return saslMessage{}, err
	}
	if reply.err != nil {
		return saslMessage{}, reply.err
	}
	return parseSASL(reply.callID, reply.body)
}

type serverChannel struct{ io.ReadWriter }

func (c serverChannel) send(m saslMessage) error {
	_, err := c.Write(request{callID: callIDSASL, retryCount: noRetryCount}.success(m.marshal()))
	return err
}

func (c serverChannel) receive() (saslMessage, error) {
	req, err := readRequest(c, MaxSASLBytes)
	if err != nil {
		return saslMessage{}, err
	}
	message, _, err := cutMessage(req.rest)
	if err != nil {
		return saslMessage{}, err
	}
	return parseSASL(req.callID, message)
}

// protect puts the session's security layer, if it has one, over a stream.
func protect(stream io.ReadWriter, channel saslChannel, session Session) io.ReadWriter {
	if session.ChunkSize() == 0 {
		return stream
	}
	return &wrappedStream{channel: channel, session: session}
}

// wrappedStream cuts a byte stream into signed or sealed chunks.
type wrappedStream struct {
	channel saslChannel
	session Session
	unread  []byte
}

func (s *wrappedStream) Write(p []byte) (int, error) {
	written := 0
	for chunk := range slices.Chunk(p, s.session.ChunkSize()) {
		token, err := s.session.Wrap(chunk)
		if err != nil {
			return written, err
		}
		if err := s.channel.send(saslMessage{state: saslWrap, token: token}); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}

func (s *wrappedStream) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		message, err := s.channel.receive()
		if err != nil {
			return 0, err
		}
		if message.state != saslWrap {
			return 0, fmt.Errorf("got SASL state %d on a protected connection", message.state)
		}
		s.unread, err = s.session.Unwrap(message.token)
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
