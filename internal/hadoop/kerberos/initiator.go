package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/go-krb5/krb5/crypto"
	"github.com/go-krb5/krb5/iana/chksumtype"
	"github.com/go-krb5/krb5/iana/flags"
	"github.com/go-krb5/krb5/iana/keyusage"
	"github.com/go-krb5/krb5/messages"
	"github.com/go-krb5/krb5/types"
)

// gssFlags asks for mutual authentication, replay and sequence detection,
// confidentiality and integrity.
const gssFlags = 2 | 4 | 8 | 16 | 32

// SASLClient is the client's side of one SASL GSSAPI exchange (RFC 4752), in
// which the server proves itself too. It does no I/O.
type SASLClient struct {
	layer
	wanted        []Protection
	ticket        *ticket
	authenticator types.Authenticator
	request       []byte
	steps         int
}

// NewSASLClient begins an exchange with a service such as "zookeeper/host",
// with or without a realm. It waits for the KDC only if it has no ticket yet.
// With no protection given it asks for none, as ZooKeeper needs.
func (l *Login) NewSASLClient(ctx context.Context, service string, protection ...Protection) (*SASLClient, error) {
	name, err := l.service(service)
	if err != nil {
		return nil, err
	}
	c := &SASLClient{wanted: orAuthentication(protection)}
	c.ticket, err = l.ticket(ctx, name)
	if err != nil {
		return nil, err
	}
	c.authenticator, err = types.NewAuthenticator(l.self.realm, l.self.library())
	if err != nil {
		return nil, err
	}
	// The checksum field holds 16 bytes of channel bindings, unused, and the flags.
	checksum := make([]byte, 24)
	binary.LittleEndian.PutUint32(checksum, 16)
	binary.LittleEndian.PutUint32(checksum[20:], gssFlags)
	c.authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	c.authenticator.SubKey = randomKeyLike(c.ticket.key)
	request, err := messages.NewAPReq(c.ticket.Ticket, c.ticket.key, c.authenticator)
	if err != nil {
		return nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	der, err := request.Marshal()
	if err != nil {
		return nil, err
	}
	c.request = contextToken(prefixRequest, der)
	return c, nil
}

// Step takes the server's last token, nil at first, and returns the next one
// to send. Send every reply, the empty one and the one that comes with done too.
func (c *SASLClient) Step(token []byte) (reply []byte, done bool, err error) {
	switch c.steps++; {
	case c.steps == 1:
		c.ticket.unanswered.Store(true)
		return c.request, false, nil
	case c.steps == 2:
		if err := c.verifyServer(token); err != nil {
			return nil, false, fmt.Errorf("the server did not prove that it is %s: %w", c.ticket.SName.PrincipalNameString(), err)
		}
		c.ticket.unanswered.Store(false)
		return []byte{}, false, nil
	case c.steps == 3 && c.in != nil:
		if _, err := c.settle(token, c.wanted); err != nil {
			return nil, false, err
		}
		reply, err = c.announce(c.protection)
		return reply, err == nil, err
	}
	return nil, false, errors.New("the SASL exchange is already over")
}

func (c *SASLClient) verifyServer(token []byte) (err error) {
	defer survive(&err, "its reply")
	der, err := openContextToken(prefixReply, token)
	if err != nil {
		return err
	}
	var reply messages.APRep
	if err := reply.Unmarshal(der); err != nil {
		return err
	}
	plain, err := crypto.DecryptEncPart(reply.EncPart, c.ticket.key, keyusage.AP_REP_ENCPART)
	if err != nil {
		return err
	}
	var proof messages.EncAPRepPart
	if err := proof.Unmarshal(plain); err != nil {
		return err
	}
	if proof.CTime.Unix() != c.authenticator.CTime.Unix() || proof.Cusec != c.authenticator.Cusec {
		return errors.New("its reply is to another request")
	}
	key, acceptorSubkey := c.authenticator.SubKey, len(proof.Subkey.KeyValue) > 0
	if acceptorSubkey {
		key = proof.Subkey
	}
	c.out, c.in, err = newDirections(key, acceptorSubkey, c.authenticator.SeqNumber, proof.SequenceNumber)
	return err
}

// Negotiate makes the token of an HTTP "Authorization: Negotiate" header for
// HTTP/<host>. It suits namenode.JMXOptions.Negotiate.
func (l *Login) Negotiate(ctx context.Context, host string) ([]byte, error) {
	c, err := l.NewSASLClient(ctx, "HTTP/"+strings.ToLower(host))
	if err != nil {
		return nil, err
	}
	return spnegoToken(c.request), nil
}
