package kerberos

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/go-krb5/krb5/crypto"
	"github.com/go-krb5/krb5/crypto/etype"
	"github.com/go-krb5/krb5/iana/keyusage"
	"github.com/go-krb5/krb5/types"
)

// A wrap token (RFC 4121, 4.2.6.2) begins: 05 04, flags, FF, a 16-bit count of
// extra bytes, a 16-bit rotation, and a 64-bit sequence number.
const (
	wrapHeaderSize = 16
	// wrapOverhead is more than any AES type adds to a message.
	wrapOverhead = 128

	flagFromAcceptor   = 1
	flagSealed         = 2
	flagAcceptorSubkey = 4
)

var errBadWrapToken = errors.New("a Kerberos-protected message is malformed or was altered")

// direction is the messages from one side of an established GSS context.
type direction struct {
	cipher   etype.EType
	key      []byte
	usage    uint32
	flags    byte
	sequence uint64
}

// newDirections returns the two directions of a context.
func newDirections(key types.EncryptionKey, acceptorSubkey bool, initiatorSequence, acceptorSequence int64) (fromInitiator, fromAcceptor *direction, err error) {
	if !slices.Contains(aesTypes, key.KeyType) {
		return nil, nil, fmt.Errorf("the session key has encryption type %d, and only AES is supported", key.KeyType)
	}
	cipher, err := crypto.GetEtype(key.KeyType)
	if err != nil {
		return nil, nil, err
	}
	var flags byte
	if acceptorSubkey {
		flags = flagAcceptorSubkey
	}
	return &direction{cipher, key.KeyValue, keyusage.GSSAPI_INITIATOR_SEAL, flags, uint64(uint32(initiatorSequence))},
		&direction{cipher, key.KeyValue, keyusage.GSSAPI_ACCEPTOR_SEAL, flags | flagFromAcceptor, uint64(uint32(acceptorSequence))}, nil
}

// nextHeader is the header that the next token must have, with both counts zero.
func (d *direction) nextHeader(sealed bool) []byte {
	header := []byte{0x05, 0x04, d.flags, 0xFF, 0, 0, 0, 0}
	if sealed {
		header[2] |= flagSealed
	}
	d.sequence++
	return binary.BigEndian.AppendUint64(header, d.sequence-1)
}

func (d *direction) wrap(plain []byte, sealed bool) ([]byte, error) {
	header := d.nextHeader(sealed)
	covered := slices.Concat(plain, header)
	if sealed {
		_, ciphertext, err := d.cipher.EncryptMessage(d.key, covered, d.usage)
		return append(header, ciphertext...), err
	}
	checksum, err := d.cipher.GetChecksumHash(d.key, covered, d.usage)
	binary.BigEndian.PutUint16(header[4:], uint16(len(checksum)))
	return slices.Concat(header, plain, checksum), err
}

// unwrap accepts only the next token in sequence, with exactly the agreed protection.
func (d *direction) unwrap(token []byte, sealed bool) (plain []byte, err error) {
	defer survive(&err, "a Kerberos-protected message")
	header := d.nextHeader(sealed)
	if len(token) <= wrapHeaderSize || !bytes.Equal(token[:4], header[:4]) {
		return nil, errBadWrapToken
	}
	if !bytes.Equal(token[8:wrapHeaderSize], header[8:]) {
		return nil, errors.New("a Kerberos-protected message is out of sequence")
	}
	body := token[wrapHeaderSize:]
	extra, rotation := int(binary.BigEndian.Uint16(token[4:])), int(binary.BigEndian.Uint16(token[6:]))%len(body)
	body = slices.Concat(body[rotation:], body[:rotation])
	if !sealed {
		end := len(body) - extra
		if end < 0 || !d.cipher.VerifyChecksum(d.key, slices.Concat(body[:end], header), body[end:], d.usage) {
			return nil, errBadWrapToken
		}
		return body[:end], nil
	}
	copy(header[4:6], token[4:6]) // Here the count is of filler, and is itself protected.
	covered, err := d.cipher.DecryptMessage(d.key, body, d.usage)
	end := len(covered) - wrapHeaderSize - extra
	if err != nil || end < 0 || !bytes.HasSuffix(covered, header) {
		return nil, errBadWrapToken
	}
	return covered[:end], nil
}
