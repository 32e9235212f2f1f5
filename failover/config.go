package failover

import (
	"time"

	"zkfc/clock"
)

// Instant is a reading of the monotonic clock.
type Instant = clock.Instant

// Config is fixed for the life of a Machine.
type Config struct {
	Node     string // This NameNode's id.
	Peers    []Peer
	Instance string // Unique to this run of the daemon.
	Host     string // Tells our own predecessor from a second controller elsewhere.

	// FileJournal is true for file:// shared edits, which fence nobody and so need the lease.
	FileJournal bool

	Lease           time.Duration
	StallTimeout    time.Duration // How long the active may be stopped.
	GracefulTimeout time.Duration // How long a NameNode may take to step down.
	HealthInterval  time.Duration
	Damping         time.Duration // Least time between two failovers away from a merely slow node.

	// RollBacklog is how many transactions may await a standby before it has the active's log rolled. Zero: any number.
	RollBacklog int64

	WaitForMethods bool
	Priority       int
	NeverPromote   bool
}

// Peer is another NameNode of the nameservice.
type Peer struct {
	Node       string
	RealFencer bool // Some fencing method for it does something.
	NoOpFencer bool // Some fencing method for it does nothing and always succeeds.
}

const (
	retryPause     = 100 * time.Millisecond // After a call that failed at once.
	announceDelay  = 50 * time.Millisecond  // Keeps heartbeats out of a takeover's way.
	releasePoll    = 10 * time.Millisecond  // While waiting for a predecessor's slot to say released.
	preferenceWait = time.Second            // The head start of a better standby.
	firstBackoff   = time.Second
	maxBackoff     = 8 * time.Second
	startPatience  = time.Second     // For first answers, before their absence counts as a fault.
	exitPatience   = 2 * time.Second // For witnesses to hear of a release before the daemon exits.
	killPatience   = time.Second     // For a killed NameNode to exit before its term is left to lapse.
	// maxRetransmission is the longest that TCP backs off.
	maxRetransmission = 2 * time.Minute
	// fenceSettle is how long the log must lie still after a proof that rests on someone's word.
	fenceSettle = 200 * time.Millisecond
	// behindTxns is the backlog at which a standby ranks below one that has caught up.
	behindTxns = 100_000
)

// renewalInterval lets three renewals in a row fail before a lease runs out.
func renewalInterval(lease time.Duration) time.Duration { return min(lease/5, 2*time.Second) }

// Interval is the time between heartbeats, and between renewals.
func (c Config) Interval() time.Duration { return renewalInterval(c.Lease) }

// CommitTimeout is how long a driver should wait for ZooKeeper to answer a Commit.
func (c Config) CommitTimeout() time.Duration { return max(2*c.Interval(), time.Second) }

// ProbeTimeout is how long a driver should wait for a ProbePeer. It ends before
// a silent holder's lease does, so that asking adds nothing to a failover.
func (c Config) ProbeTimeout() time.Duration { return min(c.Lease*2/5, 2*time.Second) }

// margin covers the guard's reaction time, and clocks that run at different rates:
// an NTP client may slew its clock by a twelfth.
func margin(lease time.Duration) time.Duration { return grace(lease) + lease/10 }

// grace is the time after a deadline in which the guard, or else the kernel, acts.
func grace(lease time.Duration) time.Duration { return max(lease/20, 50*time.Millisecond) }

// slotPoll bounds how late a standby first sees the holder's last renewal.
func (c Config) slotPoll() time.Duration { return min(c.Interval()/4, 250*time.Millisecond) }

// mountPatience is how long the active's mount may hang while a standby's works.
func (c Config) mountPatience() time.Duration { return max(3*c.Lease, c.GracefulTimeout) }

// sharedFaultWindow is how long a fault that all nodes share may take to show on all of them.
func (c Config) sharedFaultWindow() time.Duration { return 3 * c.HealthInterval }
