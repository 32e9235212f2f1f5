package kerberos

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
)

// Protection is a set of SASL security layers. The values are RFC 4752's.
type Protection byte

const (
	Authentication Protection = 1 << iota
	Integrity
	Privacy
)

var protectionNames = []string{"authentication", "integrity", "privacy"}

// ParseProtection reads hadoop.rpc.protection, a comma list in order of
// preference. Empty means authentication.
func ParseProtection(text string) ([]Protection, error) {
	var list []Protection
next:
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		for bit, name := range protectionNames {
			if strings.EqualFold(word, name) {
				list = append(list, 1<<bit)
				continue next
			}
		}
		return nil, fmt.Errorf("hadoop.rpc.protection has %q, not one of %s", word, strings.Join(protectionNames, ", "))
	}
	return orAuthentication(list), nil
}

func orAuthentication(list []Protection) []Protection {
	if len(list) == 0 {
		return []Protection{Authentication}
	}
	return list
}

func union(list []Protection) (all Protection) {
	for _, p := range list {
		all |= p
	}
	return all
}

func (p Protection) String() string {
	var names []string
	for bit, name := range protectionNames {
		if p&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// maxWrappedBytes is the largest token that we ask peers to send, as Java does.
const maxWrappedBytes = 64 << 10

// layer is the security layer that ends a SASL GSSAPI exchange, on either side.
type layer struct {
	in, out    *direction
	protection Protection
	chunkSize  int
}

// announce makes the server's offer, or the client's choice.
func (l *layer) announce(layers Protection) ([]byte, error) {
	word := uint32(layers) << 24
	if layers != Authentication {
		word |= maxWrappedBytes
	}
	return l.out.wrap(binary.BigEndian.AppendUint32(nil, word), false)
}

// settle reads the peer's announcement and adopts the first of wanted that it
// names. It returns the identity that a client asks to act as.
func (l *layer) settle(token []byte, wanted []Protection) (identity string, err error) {
	plain, err := l.in.unwrap(token, false)
	if err != nil {
		return "", err
	}
	if len(plain) < 4 {
		return "", errors.New("the peer's choice of SASL protection is too short")
	}
	theirs, limit := Protection(plain[0]), int(binary.BigEndian.Uint32(plain)&0xFFFFFF)
	for _, p := range wanted {
		if theirs&p == 0 {
			continue
		}
		l.protection = p
		if p != Authentication {
			l.chunkSize = min(limit, maxWrappedBytes) - wrapOverhead
			if l.chunkSize <= 0 {
				return "", fmt.Errorf("the peer's SASL buffer of %d bytes is too small", limit)
			}
		}
		return string(plain[4:]), nil
	}
	return "", fmt.Errorf("hadoop.rpc.protection is %v here but %v on the peer", union(wanted), theirs)
}

// ChunkSize is the most that Wrap takes, or 0 if messages go unprotected.
func (l *layer) ChunkSize() int { return l.chunkSize }

// Wrap signs or seals the next outgoing chunk.
func (l *layer) Wrap(plain []byte) ([]byte, error) { return l.out.wrap(plain, l.protection == Privacy) }

// Unwrap checks and opens the next incoming chunk.
func (l *layer) Unwrap(token []byte) ([]byte, error) {
	return l.in.unwrap(token, l.protection == Privacy)
}
