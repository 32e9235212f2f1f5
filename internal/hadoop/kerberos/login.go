// Package kerberos logs in as Hadoop does, and authenticates RPC, HTTP and
// ZooKeeper connections with that login. Session keys must be AES.
//
// Only a missing ticket waits for the KDC: a daemon calls Prefetch for the
// services that it will need and leaves Run to keep their tickets fresh.
package kerberos

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-krb5/krb5/client"
	"github.com/go-krb5/krb5/keytab"
	"github.com/go-krb5/krb5/messages"

	"zkfc/internal/kept"
)

// Login is one principal's credentials. It is safe for concurrent use.
type Login struct {
	config     *Config
	self       principal
	keytabPath string // Either this,
	cachePath  string // or this.
	wake       chan struct{}

	keptTickets kept.Map[keptTicket] // By service.
	hostNames   kept.Map[bool]       // The pairs that isNameOf has confirmed.

	rereading sync.Mutex
	lastKeys  *keytab.Keytab // Guarded by rereading.

	mu    sync.Mutex
	slots map[principal]*slot
}

func newLogin(config *Config, self principal) *Login {
	l := &Login{
		config: config, self: self, wake: make(chan struct{}, 1),
		keptTickets: kept.Map[keptTicket]{Topic: "ticket of " + self.String()},
		hostNames:   kept.Map[bool]{Topic: "confirmed name"},
	}
	l.slots = map[principal]*slot{self.tgs(): {ticket: l.inheritedTicket(self.tgs())}}
	return l
}

func (p principal) tgs() principal { return ticketGranting(p.realm, p.realm) }

// FromKeytab checks that the keytab holds name, whose _HOST the caller has
// already expanded. It does not contact the KDC, so a daemon starts without one.
func FromKeytab(config *Config, name, path string) (*Login, error) {
	self, err := parsePrincipal(name)
	if err != nil {
		return nil, err
	}
	self.realm = cmp.Or(self.realm, config.DefaultRealm())
	if self.realm == "" {
		return nil, fmt.Errorf("principal %s has no realm, and krb5.conf has no default_realm", name)
	}
	keys, err := startingKeys(path, self)
	if err != nil {
		return nil, err
	}
	l := newLogin(config, self)
	l.keytabPath, l.lastKeys = path, keys
	return l, nil
}

// FromTicketCache uses the login that kinit made. An empty name means
// $KRB5CCNAME, else the user's default cache.
func FromTicketCache(config *Config, name string) (*Login, error) {
	path, err := config.ticketCachePath(name)
	if err != nil {
		return nil, err
	}
	var tickets map[principal]*ticket // A replacement has its predecessor's instead.
	owner, err := kept.AtStart("owner of the ticket cache", path, func() (string, error) {
		owner, found, err := readTicketCache(path)
		tickets = found
		return owner.String(), err
	})
	if err != nil {
		return nil, err
	}
	self, err := parsePrincipal(owner)
	if err != nil {
		return nil, err
	}
	l := newLogin(config, self)
	l.cachePath = path
	for service, t := range tickets {
		l.slots[service] = &slot{ticket: t}
		l.keepTicket(service, t)
	}
	return l, nil
}

// Principal is the login's full name.
func (l *Login) Principal() string { return l.self.String() }

// service completes a service's name with the realm of its host.
func (l *Login) service(name string) (principal, error) {
	p, err := parsePrincipal(name)
	p.realm = cmp.Or(p.realm, l.config.hostRealm(p.host), l.self.realm)
	return p, err
}

// obtainTGT logs in. Like obtainServiceTicket, it can block for seconds.
func (l *Login) obtainTGT() (t *ticket, err error) {
	if l.cachePath != "" {
		owner, tickets, err := readTicketCache(l.cachePath)
		if err == nil && owner != l.self {
			return nil, fmt.Errorf("ticket cache %s now belongs to %s", l.cachePath, owner)
		}
		return tickets[l.self.tgs()], err
	}
	defer survive(&err, "the KDC's reply")
	keys := l.keys()
	kdc := l.kdcClient(keys)
	// The reply comes under a type that we ask for, so ask only for those we hold.
	defaults := &kdc.Config.LibDefaults
	defaults.DefaultTktEnctypeIDs = slices.DeleteFunc(slices.Clone(defaults.DefaultTktEnctypeIDs), func(id int32) bool {
		_, _, err := keys.GetEncryptionKey(l.self.library(), l.self.realm, 0, id)
		return err != nil
	})
	if len(defaults.DefaultTktEnctypeIDs) == 0 {
		return nil, fmt.Errorf("keytab %s has no AES key of a type that krb5.conf allows", l.keytabPath)
	}
	request, err := messages.NewASReqForTGT(l.self.realm, kdc.Config, l.self.library())
	if err != nil {
		return nil, err
	}
	reply, err := kdc.ASExchange(l.self.realm, request, 0)
	if err != nil {
		return nil, err
	}
	return newTicket(reply.KDCRepFields), nil
}

func (l *Login) obtainServiceTicket(service principal, tgt *ticket) (t *ticket, err error) {
	defer survive(&err, "the KDC's reply")
	kdc := l.kdcClient(keytab.New())
	defer kdc.Destroy() // Ends the goroutine that a referral starts.
	_, reply, err := kdc.TGSREQGenerateAndExchange(service.library(), service.realm, tgt.Ticket, tgt.key, false)
	if err != nil {
		return nil, err
	}
	return newTicket(reply.KDCRepFields), nil
}

func (l *Login) kdcClient(keys *keytab.Keytab) *client.Client {
	return client.NewWithKeytab(l.self.library().PrincipalNameString(), l.self.realm, keys,
		l.config.library(), client.DisablePAFXFAST(true))
}

func newTicket(reply messages.KDCRepFields) *ticket {
	return &ticket{Ticket: reply.Ticket, key: reply.DecryptedEncPart.Key, obtained: time.Now(), expires: reply.DecryptedEncPart.EndTime}
}
