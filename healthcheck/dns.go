package healthcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"zkfc/internal/codes"
	"zkfc/internal/kept"
	"zkfc/internal/process"
	"zkfc/internal/resolve"
	"zkfc/internal/wait"
)

const (
	dnsInterval = 10 * time.Second
	// dnsRetry is the pause while the check does not pass.
	dnsRetry = 2 * time.Second
	// surveyRounds is how many intervals pass between questions to each server.
	surveyRounds = 3
)

// DNSConfig lists host names, without ports. An IP literal needs no DNS.
type DNSConfig struct {
	Self         string        // This node's NameNode. It must lead to this host.
	JournalNodes []string      // One entry a JournalNode. A majority must resolve.
	Peers        []string      // Only ever warned about: a name may vanish with its host.
	Reverse      bool          // Under Kerberos, addresses must also map back to names.
	Interval     time.Duration // Between checks while all is well. Default 10s.
}

// finding is a definite outcome for one name. The zero value means none yet.
type finding struct {
	Code   codes.Code
	Detail string
}

// name is the record of one host name.
type name struct {
	host    string
	last    finding
	silence error // Why the latest lookup had no definite outcome.
}

type dnsCheck struct {
	cfg      DNSConfig
	resolver *resolve.Network
	findings kept.Map[finding] // By place in names, since each place is examined in its own way.

	mu       sync.Mutex // Guards the fields below.
	names    []name     // Self, then the JournalNodes, then the peers.
	troubles []string   // With single servers, from the last survey.
}

func newDNSCheck(cfg DNSConfig, resolver *resolve.Network) (*dnsCheck, error) {
	if cfg.Self == "" {
		return nil, errors.New("the DNS check of ha.promotion.checks needs this node's host name")
	}
	cfg.Interval = cmp.Or(cfg.Interval, dnsInterval)
	c := &dnsCheck{cfg: cfg, resolver: resolver, findings: kept.Map[finding]{Topic: "DNS check"}}
	for i, host := range c.hosts() {
		last, _ := c.findings.Get(findingKey(i, host))
		c.names = append(c.names, name{host: host, last: last})
	}
	return c, nil
}

func findingKey(i int, host string) string { return fmt.Sprint(i, " ", host) }

func (c *dnsCheck) hosts() []string {
	return slices.Concat([]string{c.cfg.Self}, c.cfg.JournalNodes, c.cfg.Peers)
}

// run gives each name its own loop, so that a slow lookup holds up no other.
func (c *dnsCheck) run(ctx context.Context, updated func()) {
	var loops sync.WaitGroup
	repeat := func(work func() (pause time.Duration)) {
		loops.Go(func() {
			for ctx.Err() == nil {
				pause := work()
				updated()
				wait.For(ctx, pause, nil)
			}
		})
	}
	for i := range c.names {
		repeat(func() time.Duration {
			if !c.refresh(ctx, i) && !c.isPeer(i) {
				return min(dnsRetry, c.cfg.Interval)
			}
			return c.cfg.Interval
		})
	}
	repeat(func() time.Duration {
		if !c.survey(ctx) {
			return c.cfg.Interval
		}
		return surveyRounds * c.cfg.Interval
	})
	loops.Wait()
}

// survey reports whether all DNS servers are well.
func (c *dnsCheck) survey(ctx context.Context) bool {
	troubles := c.resolver.Survey(ctx, c.hosts())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.troubles = troubles
	return len(troubles) == 0
}

func (c *dnsCheck) isPeer(i int) bool { return i > len(c.cfg.JournalNodes) }

// refresh looks one name up, and reports whether it stands as good.
func (c *dnsCheck) refresh(ctx context.Context, i int) bool {
	n := &c.names[i]
	found, silence := c.examine(ctx, n.host, i == 0, c.cfg.Reverse && !c.isPeer(i))
	c.mu.Lock()
	defer c.mu.Unlock()
	n.silence = silence
	if silence == nil {
		n.last = found
		c.findings.Put(findingKey(i, n.host), found)
	}
	return n.last.Code == CodeDNSOK
}

// examine returns an error when it got no definite answer either way.
func (c *dnsCheck) examine(ctx context.Context, host string, self, reverse bool) (finding, error) {
	addrs, err := c.resolver.LookupHost(ctx, host)
	if errors.Is(err, resolve.ErrNoSuchName) {
		return finding{CodeDNSMissing, host + " does not resolve; add it to DNS or the hosts file"}, nil
	} else if err != nil {
		return finding{}, err
	}
	ip := addrs[0]
	if self {
		ip, err = firstLocal(addrs)
		if err != nil {
			return finding{}, err
		}
		if !ip.IsValid() {
			return finding{CodeDNSElsewhere, fmt.Sprintf("%s resolves to %v, which is not this host; correct its record", host, addrs)}, nil
		}
	}
	if _, err := netip.ParseAddr(host); reverse && err != nil {
		if confirmed, err := c.mapsBack(ctx, ip); err != nil && !errors.Is(err, resolve.ErrNoSuchName) {
			return finding{}, err
		} else if !confirmed {
			return finding{CodeDNSReverse, fmt.Sprintf("%v (%s) has no reverse record that leads back to it, "+
				"which Kerberos needs; add one to DNS or the hosts file", ip, host)}, nil
		}
	}
	return finding{CodeDNSOK, fmt.Sprintf("%s resolves to %v", host, ip)}, nil
}

func firstLocal(addrs []netip.Addr) (netip.Addr, error) {
	for _, ip := range addrs {
		if local, err := process.IsLocalAddr(ip); local || err != nil {
			return ip, err
		}
	}
	return netip.Addr{}, nil
}

// mapsBack asks what the JVM asks before it accepts a canonical host name.
func (c *dnsCheck) mapsBack(ctx context.Context, ip netip.Addr) (bool, error) {
	canonical, err := c.resolver.LookupAddr(ctx, ip)
	if err != nil {
		return false, err
	}
	addrs, err := c.resolver.LookupHost(ctx, canonical)
	return slices.Contains(addrs, ip), err
}

func (c *dnsCheck) result() Result {
	c.mu.Lock()
	defer c.mu.Unlock()
	result := Result{Check: CheckDNS}
	result.Verdict, result.Code, result.Detail = judgeNames(c.names[0], c.names[1:1+len(c.cfg.JournalNodes)])
	for i, n := range c.names {
		if n.silence != nil {
			result.Warnings = append(result.Warnings, n.silence.Error())
		} else if i > 0 && n.broken() {
			result.Warnings = append(result.Warnings, n.last.Detail)
		}
	}
	result.Warnings = append(result.Warnings, c.troubles...)
	return result
}

func (n name) broken() bool { return n.last.Code != "" && n.last.Code != CodeDNSOK }

func judgeNames(self name, journalNodes []name) (verdict Verdict, code codes.Code, detail string) {
	good, broken := 0, []string(nil)
	for _, n := range journalNodes {
		if n.broken() {
			broken = append(broken, n.last.Detail)
		} else if n.last.Code == CodeDNSOK {
			good++
		}
	}
	const remedy = "; if this lasts, check ha.dns.servers or resolv.conf"
	switch all := len(journalNodes); {
	case self.broken():
		return Fail, self.last.Code, "this node's name: " + self.last.Detail
	case all > 0 && 2*len(broken) >= all:
		return Fail, CodeDNSQuorum, fmt.Sprintf("%d of %d JournalNodes have broken names, which leaves no majority: %s", len(broken), all, broken[0])
	case self.last.Code == "":
		return Unknown, CodeDNSUnconfirmed, "no DNS server has yet answered for " + self.host + remedy
	case all == 0:
		return Pass, CodeDNSOK, self.last.Detail
	case 2*good <= all:
		return Unknown, CodeDNSUnconfirmed, fmt.Sprintf("only %d of %d JournalNodes' names have resolved so far%s", good, all, remedy)
	default:
		return Pass, CodeDNSOK, fmt.Sprintf("%s, and %d of %d JournalNodes' names resolve", self.last.Detail, good, all)
	}
}
