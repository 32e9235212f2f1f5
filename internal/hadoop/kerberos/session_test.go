package kerberos

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-krb5/krb5/keytab"
	"github.com/go-krb5/krb5/messages"
	"github.com/go-krb5/krb5/types"
)

const testRealm = "A.TEST"

// offlineLogin has a keytab but no KDC.
func offlineLogin(t testing.TB, name string) *Login {
	keys := keytab.New()
	check(t, keys.AddEntry(name, testRealm, "password of "+name, time.Now(), 1, aesTypes[0]))
	path := t.TempDir() + "/keytab"
	check(t, os.WriteFile(path, must(keys.Marshal())(t), 0o600))
	config := must(loadFiles(t, map[string]string{"krb5.conf": "[libdefaults]\ndns_lookup_kdc = false\ndefault_realm = " + testRealm}))(t)
	return must(FromKeytab(config, name, path))(t)
}

// pair is a client that holds a ticket for a server.
type pair struct{ client, server *Login }

func newPair(t testing.TB, issuedInRealm string, ends time.Time) pair {
	p := pair{offlineLogin(t, "alice"), offlineLogin(t, "nn/host")}
	start := ends.Add(-time.Hour).UTC()
	issued, key, err := messages.NewTicket(p.client.self.library(), issuedInRealm, p.server.self.library(), testRealm,
		types.NewKrbFlags(), p.server.keys(), aesTypes[0], 1, start, start, ends.UTC(), ends.UTC())
	check(t, err)
	p.client.slots[p.server.self] = &slot{ticket: &ticket{Ticket: issued, key: key, expires: time.Now().Add(time.Hour)}, attempted: time.Now().Add(time.Hour)}
	return p
}

func goodPair(t testing.TB) pair { return newPair(t, testRealm, time.Now().Add(time.Hour)) }

// converse runs an exchange. Each of its five tokens passes through alter.
func (p pair) converse(t testing.TB, wanted, allowed []Protection, alter func(turn int, token []byte) []byte) (*SASLClient, *acceptor, error) {
	client, server := must(p.client.NewSASLClient(t.Context(), "nn/host", wanted...))(t), &acceptor{login: p.server, allowed: allowed}
	var token []byte
	for turn := 0; ; turn++ {
		step := []func([]byte) ([]byte, bool, error){client.Step, server.Step}[turn%2]
		reply, done, err := step(token)
		if err != nil || done && turn%2 == 1 {
			return client, server, err
		}
		token = alter(turn, reply)
	}
}

func untouched(_ int, token []byte) []byte { return token }

var everyProtection = []Protection{Authentication, Integrity, Privacy}

func TestLayersProtectWhatTheyPromise(t *testing.T) {
	p, message := goodPair(t), []byte("transitionToActive")
	for _, protection := range []Protection{Integrity, Privacy} {
		client, server, err := p.converse(t, []Protection{protection, Authentication}, everyProtection, untouched)
		check(t, err)
		if server.Peer() != "alice@A.TEST" {
			t.Errorf("the peer is %s", server.Peer())
		}
		token := must(client.Wrap(message))(t)
		if bytes.Contains(token, message) != (protection == Integrity) {
			t.Errorf("%v gave %q", protection, token)
		}
		for i := range token {
			altered, receiver := slices.Clone(token), *server.in
			altered[i] ^= 1
			if _, err := receiver.unwrap(altered, protection == Privacy); err == nil {
				t.Errorf("%v: a change to byte %d went unseen", protection, i)
			}
		}
		// Windows sends the trailer first, and says so in the rotation count.
		cut := len(token) - 12
		rotated := slices.Concat(token[:7], []byte{12}, token[8:16], token[cut:], token[16:cut])
		if got := must(server.Unwrap(rotated))(t); !bytes.Equal(got, message) {
			t.Errorf("unwrapped %q", got)
		}
		_, err = server.Unwrap(token)
		wantError(t, err, "out of sequence")
		_, err = client.Unwrap(token)
		wantError(t, err, "altered")
	}
}

func TestExchangesThatMustFail(t *testing.T) {
	p := goodPair(t)
	_, _, err := p.converse(t, nil, []Protection{Privacy}, untouched)
	wantError(t, err, "hadoop.rpc.protection is authentication here but privacy on the peer")
	_, _, err = newPair(t, testRealm, time.Now().Add(-time.Hour)).converse(t, nil, everyProtection, untouched)
	wantError(t, err, "expired")
	_, _, err = newPair(t, "FOREIGN.TEST", time.Now().Add(time.Hour)).converse(t, nil, everyProtection, untouched)
	wantError(t, err, "another client")

	var recorded [][]byte
	_, _, err = p.converse(t, nil, everyProtection, func(_ int, token []byte) []byte {
		recorded = append(recorded, token)
		return token
	})
	check(t, err)
	replayed := &acceptor{login: p.server, allowed: everyProtection}
	for turn := 0; turn < len(recorded); turn += 2 {
		_, _, err = replayed.Step(recorded[turn])
	}
	wantError(t, err, "Kerberos-protected message")
	_, _, err = p.converse(t, nil, everyProtection, func(turn int, token []byte) []byte {
		return [][]byte{token, recorded[1]}[turn]
	})
	wantError(t, err, "another request")
}

func TestBadCredentialFiles(t *testing.T) {
	login := offlineLogin(t, "nn/host")
	_, err := FromKeytab(login.config, "nn/other", login.keytabPath)
	wantError(t, err, "no key for nn/other@A.TEST; it holds [nn/host@A.TEST]")

	whole, key := must(os.ReadFile(login.keytabPath))(t), string(login.keys().Entries[0].Key.KeyValue)
	for length := range whole {
		check(t, os.WriteFile(login.keytabPath, whole[:length], 0o600))
		_, err := FromKeytab(login.config, "nn/host", login.keytabPath)
		wantError(t, err, login.keytabPath)
		if strings.Contains(fmt.Sprint(err), key[:8]) {
			t.Fatalf("the error for %d bytes shows the key", length)
		}
		_, err = FromTicketCache(login.config, login.keytabPath)
		wantError(t, err, "ticket cache")
	}
}

// FuzzExchange changes one token of a real exchange, in either direction.
func FuzzExchange(f *testing.F) {
	p := goodPair(f)
	for turn := range uint8(5) {
		f.Add(turn, uint16(0), uint16(0), []byte{})
		f.Add(turn, uint16(20), uint16(1), []byte{0xFF})
	}
	f.Fuzz(func(t *testing.T, target uint8, offset, remove uint16, insert []byte) {
		client, server, err := p.converse(t, []Protection{Privacy}, everyProtection, func(turn int, token []byte) []byte {
			if turn != int(target%5) {
				return token
			}
			from := int(offset) % (len(token) + 1)
			return slices.Concat(token[:from], insert, token[min(from+int(remove), len(token)):])
		})
		if err != nil {
			return
		}
		if server.Peer() != "alice@A.TEST" || client.protection != Privacy || server.protection != Privacy {
			t.Errorf("agreed on %s with %v and %v", server.Peer(), client.protection, server.protection)
		}
		if _, err := server.Unwrap(append(must(client.Wrap(nil))(t)[:wrapHeaderSize], insert...)); err == nil {
			t.Error("unwrapped a forgery")
		}
	})
}
