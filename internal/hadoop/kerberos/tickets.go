package kerberos

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-krb5/krb5/messages"
	"github.com/go-krb5/krb5/types"

	"zkfc/internal/wait"
)

// MaxServices bounds the services whose tickets one login keeps.
const MaxServices = 1024

const (
	// retryPause spaces the background's attempts for one ticket.
	retryPause = 5 * time.Second
	// longestSleep bounds how late a step of the wall clock is noticed.
	longestSleep = time.Minute
)

type ticket struct {
	messages.Ticket
	key               types.EncryptionKey
	obtained, expires time.Time
	// unanswered is set from a use of the ticket until a server accepts one.
	unanswered atomic.Bool
}

func (t *ticket) valid() bool { return t != nil && time.Now().Before(t.expires) }

// renewAt is early, so that most of a ticket's life is left to outlast a KDC outage.
func (t *ticket) renewAt() time.Time { return t.obtained.Add(t.expires.Sub(t.obtained) / 4) }

// slot is the state of one service's ticket, under Login.mu.
type slot struct {
	ticket    *ticket
	fetching  chan struct{} // Closed when the running fetch ends; nil with none.
	attempted time.Time
	err       error // Of the last fetch.
}

func (s *slot) dueAt() time.Time {
	retry := s.attempted.Add(retryPause)
	if !s.ticket.valid() || s.err != nil || s.ticket.renewAt().Before(retry) {
		return retry
	}
	return s.ticket.renewAt()
}

func (l *Login) slotLocked(service principal) (*slot, error) {
	if l.slots[service] == nil {
		if len(l.slots) >= MaxServices {
			return nil, fmt.Errorf("refusing to keep tickets for more than %d services", MaxServices)
		}
		l.slots[service] = &slot{ticket: l.inheritedTicket(service)}
	}
	return l.slots[service], nil
}

// ticket returns a valid ticket, at once if one is at hand.
func (l *Login) ticket(ctx context.Context, service principal) (*ticket, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, err := l.slotLocked(service)
	if err != nil {
		return nil, err
	}
	if s.ticket.valid() {
		// A server that did not take the ticket may have new keys.
		if s.ticket.unanswered.Load() && time.Since(s.attempted) > retryPause {
			l.fetchLocked(service, s)
		}
		return s.ticket, nil
	}
	if err := l.awaitFetchLocked(ctx, service, s); err != nil {
		return nil, err
	}
	return s.ticket, nil
}

// awaitFetchLocked lets go of the lock while it waits.
func (l *Login) awaitFetchLocked(ctx context.Context, service principal, s *slot) error {
	done := l.fetchLocked(service, s)
	l.mu.Unlock()
	select {
	case <-done:
		l.mu.Lock()
		return s.err
	case <-ctx.Done():
		l.mu.Lock()
		return fmt.Errorf("waiting for the KDC to issue %s: %w", service, context.Cause(ctx))
	}
}

// fetchLocked starts a fetch unless one is running. It has its own goroutine
// because the library's exchanges cannot be cancelled.
func (l *Login) fetchLocked(service principal, s *slot) <-chan struct{} {
	if s.fetching == nil {
		s.fetching = make(chan struct{})
		go func() {
			t, err := l.obtain(service)
			l.mu.Lock()
			defer l.mu.Unlock()
			s.attempted, s.err = time.Now(), nil
			if err != nil {
				s.err = fmt.Errorf("getting a Kerberos ticket for %s as %s: %w", service, l.self, err)
			} else {
				s.ticket = t
				l.keepTicket(service, t)
			}
			close(s.fetching)
			s.fetching = nil
			l.wakeRun()
		}()
	}
	return s.fetching
}

func (l *Login) obtain(service principal) (*ticket, error) {
	if service == l.self.tgs() {
		return l.obtainTGT()
	}
	// A ticket ends with the TGT that bought it, so use one that is fresh.
	tgs := ticketGranting(service.realm, l.self.realm)
	l.mu.Lock()
	s, err := l.slotLocked(tgs)
	if err != nil {
		l.mu.Unlock()
		return nil, err
	}
	if !s.ticket.valid() || time.Now().After(s.ticket.renewAt()) {
		err = l.awaitFetchLocked(context.Background(), tgs, s)
	}
	tgt := s.ticket
	l.mu.Unlock()
	if !tgt.valid() && err != nil {
		return nil, err
	}
	return l.obtainServiceTicket(service, tgt)
}

func (l *Login) wakeRun() {
	wait.Nudge(l.wake)
}

// Prefetch has Run get tickets for services, such as "nn/host@REALM" or
// "HTTP/host", before they are needed. It does not wait.
func (l *Login) Prefetch(services ...string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.wakeRun()
	for _, name := range services {
		service, err := l.service(name)
		if err == nil {
			_, err = l.slotLocked(service)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Run keeps the login, and every ticket used or prefetched, fresh until ctx
// ends. It logs when a ticket's renewal begins to fail and when it recovers.
func (l *Login) Run(ctx context.Context, logger *slog.Logger) {
	failing := map[string]bool{}
	for {
		for _, status := range l.Tickets() {
			if failed := status.Err != nil; failed != failing[status.Service] {
				failing[status.Service] = failed
				if failed {
					logger.Warn("cannot renew a Kerberos ticket", "error", status.Err, "expires", status.Expires)
				} else {
					logger.Info("renewed a Kerberos ticket again", "service", status.Service)
				}
			}
		}
		if !wait.For(ctx, l.fetchDue(), l.wake) {
			return
		}
	}
}

// fetchDue starts the fetches that are due, and says how long until the next.
func (l *Login) fetchDue() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	sleep := longestSleep
	for service, s := range l.slots {
		if wait := time.Until(s.dueAt()); wait > 0 {
			sleep = min(sleep, wait)
		} else {
			l.fetchLocked(service, s)
		}
	}
	return sleep
}

// Check logs in afresh, to show that the KDC answers and accepts the keytab.
// With a ticket cache it shows only that the login has not expired.
func (l *Login) Check(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.awaitFetchLocked(ctx, l.self.tgs(), l.slots[l.self.tgs()])
}

// TicketStatus describes one ticket. The login's own is krbtgt/REALM@REALM.
type TicketStatus struct {
	Service string
	Expires time.Time // Zero if there has been no ticket yet.
	Err     error     // Why the last attempt to get one failed.
}

// Tickets reports on every ticket, without I/O.
func (l *Login) Tickets() []TicketStatus {
	l.mu.Lock()
	defer l.mu.Unlock()
	var statuses []TicketStatus
	for service, s := range l.slots {
		status := TicketStatus{Service: service.String(), Err: s.err}
		if s.ticket != nil {
			status.Expires = s.ticket.expires
		}
		statuses = append(statuses, status)
	}
	slices.SortFunc(statuses, func(a, b TicketStatus) int { return strings.Compare(a.Service, b.Service) })
	return statuses
}
