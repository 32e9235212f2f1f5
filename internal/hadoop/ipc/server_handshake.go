package ipc

import (
	"errors"
	"fmt"
	"io"

	"zkfc/internal/hadoop/wire"
)

// handshake settles who the caller is.
func (c *serverConn) handshake() error {
	var opening [7]byte
	if _, err := io.ReadFull(c.stream, opening[:]); err != nil {
		return err
	}
	version, auth := opening[4], opening[6]
	switch {
	case string(opening[:4]) != magic:
		return errors.New("this port speaks Hadoop IPC only")
	case version != ipcVersion:
		return reject(detailIPCVersion, classVersionMismatch, "IPC version %d is not supported, only %d", version, ipcVersion)
	case auth == authSASL:
		if err := c.authenticate(); err != nil {
			return err
		}
	case auth != authNone:
		return fmt.Errorf("unknown authentication protocol %d", auth)
	case c.server.options.Auth != nil:
		return reject(detailUnauthorized, ClassAccessControl, "SIMPLE authentication is not enabled.  Available:[KERBEROS]")
	}
	return c.readIdentity()
}

func (c *serverConn) authenticate() error {
	channel, auth := serverChannel{c.stream}, c.server.options.Auth
	message, err := channel.receive()
	if err != nil {
		return err
	}
	if auth == nil {
		return channel.send(saslMessage{state: saslSuccess}) // "Go on with simple authentication."
	}
	if message.state == saslNegotiate {
		if err := channel.send(saslMessage{state: saslNegotiate, auths: [][]byte{kerberosOffer(auth.Name())}}); err != nil {
			return err
		}
		message, err = channel.receive()
		if err != nil {
			return err
		}
	}
	if _, _, err := findKerberos(message.auths); err != nil {
		return reject(detailUnauthorized, ClassAccessControl, "%v", err)
	}
	session := auth.Accept()
	for due := uint64(saslInitiate); message.state == due; due = saslResponse {
		challenge, done, err := session.Step(message.token)
		if err != nil {
			return reject(detailUnauthorized, classSASL, "%v", err)
		}
		if done {
			c.caller.Principal, c.caller.Kerberos = session.Peer(), true
			c.stream = protect(c.stream, channel, session)
			return channel.send(saslMessage{state: saslSuccess})
		}
		if err := channel.send(saslMessage{state: saslChallenge, token: challenge}); err != nil {
			return err
		}
		message, err = channel.receive()
		if err != nil {
			return err
		}
	}
	return fmt.Errorf("the client sent SASL state %d out of turn", message.state)
}

// readIdentity reads the connection context.
func (c *serverConn) readIdentity() error {
	req, err := readRequest(c.stream, MaxSASLBytes)
	if err != nil {
		return err
	}
	if req.callID != callIDContext {
		return fmt.Errorf("got call %d before the connection context", req.callID)
	}
	identity, _, err := cutFields(req.rest)
	if err != nil {
		return fmt.Errorf("connection context: %w", err)
	}
	user, err := wire.Parse(identity.Bytes(2))
	if err != nil {
		return fmt.Errorf("connection context: %w", err)
	}
	claimed, realUser := user.Text(1), user.Text(2)
	if !c.caller.Kerberos {
		c.caller.Principal = claimed
	}
	switch {
	case c.caller.Principal == "":
		return reject(detailUnauthorized, ClassAccessControl, "the connection names no user")
	case realUser != "", claimed != "" && claimed != c.caller.Principal:
		return reject(detailUnauthorized, ClassAuthorization, "acting on behalf of %q is not allowed here", claimed)
	}
	c.caller.User = c.caller.Principal
	if shortName := c.server.options.ShortName; shortName != nil {
		c.caller.User, err = shortName(c.caller.Principal)
		if err != nil {
			return reject(detailUnauthorized, ClassAccessControl, "%v", err)
		}
	}
	return nil
}
