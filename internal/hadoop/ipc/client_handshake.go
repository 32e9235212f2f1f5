package ipc

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"

	"zkfc/internal/hadoop/wire"
)

func buffered(socket net.Conn) io.ReadWriter {
	return struct {
		io.Reader
		io.Writer
	}{bufio.NewReaderSize(socket, 1024), socket}
}

// asPeerClosed gives the several ways in which a peer's exit shows one name.
func asPeerClosed(err error) error {
	for _, sign := range []error{io.EOF, io.ErrUnexpectedEOF, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, sign) {
			return ErrPeerClosed
		}
	}
	return err
}

func (c *Client) dial(ctx context.Context) (*Conn, error) {
	socket, err := c.options.Dial(ctx, "tcp", c.address)
	if err != nil {
		return nil, err
	}
	clientID := make([]byte, 16)
	rand.Read(clientID)
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	stream, err := c.handshake(ctx, buffered(socket), clientID)
	if !stop() && err == nil {
		err = context.Cause(ctx)
	}
	if err != nil {
		socket.Close()
		return nil, asPeerClosed(err)
	}
	return newConn(c, socket, stream, clientID), nil
}

// handshake returns the stream on which calls go.
func (c *Client) handshake(ctx context.Context, stream io.ReadWriter, clientID []byte) (io.ReadWriter, error) {
	user := c.options.User
	opening := append([]byte(magic), ipcVersion, 0, authNone)
	if c.options.Auth != nil {
		opening[len(opening)-1] = authSASL
		if _, err := stream.Write(opening); err != nil {
			return nil, err
		}
		var err error
		stream, err = c.authenticate(ctx, stream)
		if err != nil {
			return nil, err
		}
		user, opening = c.options.Auth.Principal(), nil
	}
	identity := wire.Message{}.Bytes(2, wire.Message{}.Text(1, user)).Text(3, c.protocol)
	_, err := stream.Write(append(opening, requestFrame(callIDContext, clientID, identity)...))
	return stream, err
}

func (c *Client) authenticate(ctx context.Context, stream io.ReadWriter) (io.ReadWriter, error) {
	channel := clientChannel{stream}
	offer, err := channel.exchange(saslMessage{state: saslNegotiate})
	if err != nil {
		return nil, err
	}
	if offer.state == saslSuccess {
		if !c.options.AllowSimpleFallback {
			return nil, errors.New("the server has Kerberos off, and ipc.client.fallback-to-simple-auth-allowed is false")
		}
		return stream, nil
	}
	service, host, err := findKerberos(offer.auths)
	if err != nil {
		return nil, err
	}
	session, err := c.options.Auth.Initiate(ctx, ServerName{service, host, c.address})
	if err != nil {
		return nil, err
	}
	next := saslMessage{state: saslInitiate, auths: [][]byte{kerberosOffer(service, host)}}
	for challenge := []byte(nil); ; next = (saslMessage{state: saslResponse}) {
		var done bool
		next.token, done, err = session.Step(challenge)
		if err != nil {
			return nil, err
		}
		reply, err := channel.exchange(next)
		switch {
		case err != nil:
			return nil, err
		case done && reply.state == saslSuccess:
			return protect(stream, channel, session), nil
		case done || reply.state != saslChallenge:
			// An early success would skip the server's proof of who it is.
			return nil, fmt.Errorf("the server sent SASL state %d out of turn", reply.state)
		}
		challenge = reply.token
	}
}

func (c clientChannel) exchange(m saslMessage) (saslMessage, error) {
	if err := c.send(m); err != nil {
		return saslMessage{}, err
	}
	return c.receive()
}
