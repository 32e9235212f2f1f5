package kerberos

import (
	"fmt"
	"os"
	"time"

	"github.com/go-krb5/krb5/keytab"
	"github.com/go-krb5/krb5/types"

	"zkfc/internal/kept"
)

// This file is what a login leaves to a daemon's replacement: its newest good keys, and its
// tickets, without which the replacement could reach nothing while the KDC or DNS is down.

func keysTopic(owner principal) string { return "keys of " + owner.String() }

// startingKeys reads the keytab, except in a replacement.
func startingKeys(path string, owner principal) (*keytab.Keytab, error) {
	data, err := kept.AtStart(keysTopic(owner), path, func() ([]byte, error) { return os.ReadFile(path) })
	if err != nil {
		return nil, fmt.Errorf("reading the keytab: %w", err)
	}
	return parseKeytab(data, path, owner)
}

// keys reads the keytab anew, since keys get rotated, and rides out a moment
// when the file is being replaced.
func (l *Login) keys() *keytab.Keytab {
	l.rereading.Lock() // Or a slow reader could put older keys over newer ones.
	defer l.rereading.Unlock()
	data, err := os.ReadFile(l.keytabPath)
	if err != nil {
		return l.lastKeys
	}
	if keys, err := parseKeytab(data, l.keytabPath, l.self); err == nil {
		l.lastKeys = keys
		kept.Update(keysTopic(l.self), l.keytabPath, data)
	}
	return l.lastKeys
}

// keptTicket is a ticket in a form that survives JSON, from which the library hides its keys.
type keptTicket struct {
	Encoded, Key      []byte
	KeyType           int32
	Obtained, Expires time.Time
}

func (l *Login) keepTicket(service principal, t *ticket) {
	if encoded, err := t.Marshal(); err == nil {
		l.keptTickets.Put(service.String(), keptTicket{encoded, t.key.KeyValue, t.key.KeyType, t.obtained, t.expires})
	}
}

// inheritedTicket is nil if no earlier daemon had one.
func (l *Login) inheritedTicket(service principal) *ticket {
	k, ok := l.keptTickets.Inherited(service.String())
	t := &ticket{key: types.EncryptionKey{KeyType: k.KeyType, KeyValue: k.Key}, obtained: k.Obtained, expires: k.Expires}
	if !ok || t.Unmarshal(k.Encoded) != nil {
		return nil
	}
	return t
}
