package kerberos

import (
	"bytes"
	"crypto/rand"
	"encoding/asn1"
	"errors"
	"slices"

	"github.com/go-krb5/krb5/types"
)

// DER of the object identifiers 1.2.840.113554.1.2.2 and 1.3.6.1.5.5.2.
const (
	oidKerberos = "\x06\x09\x2a\x86\x48\x86\xf7\x12\x01\x02\x02"
	oidSPNEGO   = "\x06\x06\x2b\x06\x01\x05\x05\x02"
)

// What precedes each Kerberos message in a GSS context token (RFC 4121, 4.1).
const (
	prefixRequest = oidKerberos + "\x01\x00"
	prefixReply   = oidKerberos + "\x02\x00"
)

// enclose puts DER inside a constructed tag.
func enclose(class, tag int, contents ...[]byte) []byte {
	der, _ := asn1.Marshal(asn1.RawValue{Class: class, Tag: tag, IsCompound: true, Bytes: slices.Concat(contents...)}) // Raw values cannot fail.
	return der
}

func contextToken(prefix string, message []byte) []byte {
	return enclose(asn1.ClassApplication, 0, []byte(prefix), message)
}

func openContextToken(prefix string, token []byte) ([]byte, error) {
	var outer asn1.RawValue
	_, err := asn1.Unmarshal(token, &outer)
	message, found := bytes.CutPrefix(outer.Bytes, []byte(prefix))
	if err != nil || !found {
		return nil, errors.New("the peer did not send the Kerberos token that was due")
	}
	return message, nil
}

// spnegoToken offers Kerberos alone, with its first token (RFC 4178, 4.2.1).
func spnegoToken(kerberosToken []byte) []byte {
	octets, _ := asn1.Marshal(kerberosToken)
	mechanisms := enclose(asn1.ClassUniversal, asn1.TagSequence, []byte(oidKerberos))
	offer := enclose(asn1.ClassUniversal, asn1.TagSequence,
		enclose(asn1.ClassContextSpecific, 0, mechanisms), enclose(asn1.ClassContextSpecific, 2, octets))
	return contextToken(oidSPNEGO, enclose(asn1.ClassContextSpecific, 0, offer))
}

// randomKeyLike makes a fresh key of the same type.
func randomKeyLike(key types.EncryptionKey) types.EncryptionKey {
	fresh := types.EncryptionKey{KeyType: key.KeyType, KeyValue: make([]byte, len(key.KeyValue))}
	rand.Read(fresh.KeyValue)
	return fresh
}
