package settings

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"slices"
	"strings"
	"time"

	"zkfc/internal/resolve"
)

// ErrAutomaticFailoverOff marks a nameservice that wants no controller.
var ErrAutomaticFailoverOff = errors.New("automatic failover is not enabled")

// MinLease is the shortest lease that leaves room for renewals.
const MinLease = 500 * time.Millisecond

// Local is the configuration of this host's controller.
type Local struct {
	Cluster     *Cluster
	Nameservice *Nameservice
	Self        *Node
	Peers       []*Node

	RPCBind       Address
	HTTPBind      Address
	WebConfigFile string
	LogLevel      slog.Level
	LogJSON       bool

	ZooKeeper ZooKeeper
	Journal   Journal // Never NoJournal.
	Edits     Edits
	Gates     Gates
	Keytab    string

	Lease          Timeout
	StallTimeout   Timeout
	Damping        Timeout // 0 is off.
	WaitForFencing bool
}

// Edits is how a NameNode keeps and follows the edit log.
type Edits struct {
	EditsDirs      []string // Its own copies, without the shared directory.
	TailPeriod     time.Duration
	TailInProgress bool
	RollBacklog    int64 // In transactions; 0 is off.
}

// Gates are the checks that a node must pass to become active.
type Gates struct {
	DNS, Clock bool
	DNSServers []string // host:port each; empty means the host's own.
	NTPServers []string // The same.
	MaxSkew    Timeout
}

// Local finds this host's NameNode and reads its controller's settings. Its
// error may match ErrIdentity or ErrAutomaticFailoverOff. Fencing methods are
// not checked here, since formatting needs none.
func (c *Cluster) Local(ctx context.Context, lookup Resolver) (*Local, error) {
	self, err := c.Identify(ctx, lookup)
	if err != nil {
		return nil, err
	}
	return self.Local()
}

// Local reads the settings of n's controller.
func (n *Node) Local() (*Local, error) {
	ns := n.Nameservice
	r := &reader{config: n.Config}
	if len(ns.Nodes) < 2 {
		return nil, r.value(keyNodes).Errorf("%w: it takes at least two NameNodes", ErrNotHA)
	}
	if !ns.AutomaticFailover {
		return nil, r.value(keyAutomatic).Errorf("%w for nameservice %s", ErrAutomaticFailoverOff, ns.ID)
	}
	bindHost := cmp.Or(r.bindHost(keyServiceBindHost), r.bindHost(keyRPCBindHost), n.Service.Host)
	l := &Local{
		Cluster:        ns.Cluster,
		Nameservice:    ns,
		Self:           n,
		Peers:          n.peers(),
		RPCBind:        Address{Host: bindHost, Port: n.ZKFC.Port},
		HTTPBind:       r.httpAddress(bindHost),
		WebConfigFile:  r.text(keyWebConfigFile),
		LogLevel:       logLevels[r.choice(keyLogLevel, "debug", "info", "warn", "error")],
		LogJSON:        r.choice(keyLogFormat, "text", "json") == "json",
		ZooKeeper:      r.zooKeeper(ns.ID),
		Journal:        r.journal(),
		Edits:          r.edits(),
		Gates:          r.gates(),
		StallTimeout:   r.duration(keyStallTimeout, time.Millisecond),
		Damping:        r.duration(keyDamping, 0),
		WaitForFencing: r.flag(keyFenceWait),
	}
	l.Lease = Timeout{Key: keyLease.Name, Duration: max(l.ZooKeeper.SessionTimeout.Duration, MinLease)}
	if r.text(keyLease) != "" {
		l.Lease = r.duration(keyLease, MinLease)
	}
	if l.Journal.Kind == NoJournal {
		r.note(r.value(keySharedEdits).Errorf("the controller must know the shared edit log to fail over safely"))
	}
	if ns.Cluster.Security.Kerberos {
		l.Keytab = r.text(keyKeytab)
		for _, k := range []*Key{keyKeytab, keyPrincipal} {
			if r.text(k) == "" {
				r.note(r.value(k).Errorf("the controller needs it to log in to Kerberos"))
			}
		}
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return l, nil
}

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

// peers returns the other nodes. As in Apache's controller, one without
// fencing methods under its own suffix is fenced with n's.
func (n *Node) peers() []*Node {
	methods := n.Config.Get(keyFenceMethods.Name)
	var peers []*Node
	for _, other := range n.Nameservice.Nodes {
		if other == n {
			continue
		}
		peer := *other
		if methods.IsSet && peer.Config.Get(keyFenceMethods.Name).Key == keyFenceMethods.Name {
			peer.Config = peer.Config.View()
			peer.Config.Set(keyFenceMethods.Name, methods)
		}
		peers = append(peers, &peer)
	}
	return peers
}

func (r *reader) bindHost(k *Key) string {
	host := strings.Trim(r.text(k), "[]")
	if err := resolve.CheckHost(host); err != nil {
		r.note(r.value(k).Errorf("%w", err))
	}
	return host
}

// Edits returns how n keeps and follows the edit log.
func (n *Node) Edits() (Edits, error) {
	r := &reader{config: n.Config}
	return r.edits(), r.err()
}

func (r *reader) edits() Edits {
	e := Edits{
		EditsDirs:      r.directories(keyEditsDirs),
		TailPeriod:     r.period(keyTailPeriod),
		TailInProgress: r.flag(keyTailInProgress),
		RollBacklog:    r.number(keyRollBacklog, 0, math.MaxInt64),
	}
	sharedDir := r.journal().Dir
	e.EditsDirs = slices.DeleteFunc(e.EditsDirs, func(dir string) bool { return dir == sharedDir })
	return e
}

func (r *reader) gates() Gates {
	checks := r.choices(keyChecks, "dns", "clock", "none")
	if len(checks) > 1 && slices.Contains(checks, "none") {
		r.note(r.value(keyChecks).Errorf("none must stand alone"))
	}
	return Gates{
		DNS:        slices.Contains(checks, "dns"),
		Clock:      slices.Contains(checks, "clock"),
		DNSServers: r.servers(r.value(keyDNSServers), r.list(keyDNSServers), 53),
		NTPServers: r.servers(r.value(keyNTPServers), r.list(keyNTPServers), 123),
		MaxSkew:    r.duration(keyMaxSkew, time.Millisecond),
	}
}
