package kerberos

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-krb5/krb5/credentials"
	"github.com/go-krb5/krb5/keytab"
)

// survive, deferred, turns a panic into an error. The Kerberos library indexes
// past the end of malformed files, tickets and ciphertexts.
func survive(err *error, what string) {
	if recover() != nil {
		*err = fmt.Errorf("%s is malformed", what)
	}
}

// parseKeytab returns the keys of one principal, and fails if there are none.
func parseKeytab(data []byte, path string, owner principal) (keys *keytab.Keytab, err error) {
	defer survive(&err, "keytab "+path)
	all := keytab.New()
	if all.Unmarshal(data) != nil { // The library's error can quote the keys.
		return nil, fmt.Errorf("%s is not a keytab, or is damaged", path)
	}
	keys = keytab.New()
	var held []string
	for _, entry := range all.Entries {
		held = append(held, entry.Principal.String())
		if entry.Principal.String() == owner.String() {
			// The library takes the latest entry for the newest key, which is
			// wrong for merged keytabs and for two written in one second.
			entry.Timestamp = time.Unix(int64(entry.KVNO), 0)
			keys.Entries = append(keys.Entries, entry)
		}
	}
	if len(keys.Entries) == 0 {
		slices.Sort(held)
		return nil, fmt.Errorf("keytab %s has no key for %s; it holds [%s]", path, owner, strings.Join(slices.Compact(held), ", "))
	}
	return keys, nil
}

// readTicketCache returns whose cache it is, and its unexpired tickets by service.
func readTicketCache(path string) (owner principal, tickets map[principal]*ticket, err error) {
	defer survive(&err, "ticket cache "+path)
	cache, err := credentials.LoadCCache(path)
	if err != nil {
		return owner, nil, fmt.Errorf("no Kerberos login, run kinit: ticket cache: %w", err)
	}
	owner, err = fromLibrary(cache.GetClientPrincipalName(), cache.GetClientRealm())
	if err != nil {
		return owner, nil, fmt.Errorf("ticket cache %s: %w", path, err)
	}
	tickets = map[principal]*ticket{}
	for _, entry := range cache.GetEntries() {
		t := &ticket{key: entry.Key, obtained: time.Now(), expires: entry.EndTime}
		if !t.valid() || t.Unmarshal(entry.Ticket) != nil {
			continue
		}
		if service, err := fromLibrary(t.SName, t.Realm); err == nil {
			tickets[service] = t
		}
	}
	if tickets[ticketGranting(owner.realm, owner.realm)] == nil {
		return owner, nil, fmt.Errorf("the Kerberos login of %s in %s has expired: run kinit", owner, path)
	}
	return owner, tickets, nil
}
