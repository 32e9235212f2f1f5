package failover

import (
	"encoding/json"
	"fmt"
	"time"
)

// FormatVersion is written into every record that outlives a daemon.
const FormatVersion = 1

// Member is a controller's heartbeat, and its answer when a peer asks directly.
type Member struct {
	Node     string        `json:"node"`
	Instance string        `json:"instance"`
	Host     string        `json:"host"`
	Lease    time.Duration `json:"lease_ns"`
	NameNode Role          `json:"namenode"`
	Term     string        `json:"term,omitempty"`
	// Claims asks the others not to bid: this node serves, or is about to.
	Claims   bool     `json:"claims,omitempty"`
	Ready    bool     `json:"ready,omitempty"`
	Priority int      `json:"priority,omitempty"`
	SafeMode bool     `json:"safe_mode,omitempty"`
	Behind   bool     `json:"behind,omitempty"`
	Fencing  []string `json:"fencing,omitempty"`
	// Segment is the newest segment's first txid. A change tells standbys to recall its NFS delegation.
	Segment int64 `json:"segment,omitempty"`
}

// TermRecord is the ZooKeeper witness: one persistent znode that names the term.
type TermRecord struct {
	Node     string `json:"node"`
	ID       string `json:"id"`
	Epoch    uint64 `json:"epoch"`
	Released bool   `json:"released,omitempty"`
	Cause    Cause  `json:"cause,omitempty"` // Why it was given up.
	By       string `json:"by,omitempty"`    // Who asked for this bid, for the holder that it deposes to report.
	// CrumbEpoch is the last of our terms that wrote the breadcrumb, and CrumbZxid that
	// write's mzxid (zero: the transaction that wrote this record). A breadcrumb with
	// any other mzxid is Apache's, and no slot vouches for its node.
	CrumbEpoch uint64 `json:"crumb_epoch,omitempty"`
	CrumbZxid  int64  `json:"crumb_zxid,omitempty"`
}

// SlotState says what stops a node's NameNode from acknowledging writes.
type SlotState string

// The states of a slot.
const (
	Released  SlotState = "released"  // It is standby or gone.
	Guarded   SlotState = "guarded"   // The guard, when the lease runs out.
	Unguarded SlotState = "unguarded" // Nothing.
)

// Slot is the shared-directory witness: what one node last wrote about itself.
type Slot struct {
	Epoch uint64    `json:"epoch"`
	State SlotState `json:"state"`
	// Barred forbids terms below it to renew. It trails Epoch while a live holder is
	// being asked to step down, so that it can do so under its lease.
	Barred uint64 `json:"barred"`
	// Settled says that every term below it has been proved over.
	Settled uint64        `json:"settled"`
	Lease   time.Duration `json:"lease_ns"`
	// Promoting is set until the term's one transitionToActive has returned.
	Promoting bool   `json:"promoting,omitempty"`
	Process   string `json:"process,omitempty"`
	// Instance and Counter make every write differ from every other.
	Instance string `json:"instance"`
	Counter  uint64 `json:"counter"`
	// Renewal is the Counter of the last write that could extend a lease. Other writes
	// only show that the mount works, and keep no successor waiting.
	Renewal uint64 `json:"renewal,omitempty"`
}

type envelope[T any] struct {
	Format int `json:"format"`
	Record T   `json:"record"`
}

// Encode gives the stored form of a record.
func Encode[T any](record T) []byte {
	data, err := json.Marshal(envelope[T]{FormatVersion, record})
	if err != nil {
		panic(err) // Records are plain data.
	}
	return data
}

// Decode reads what Encode wrote. It ignores unknown fields and refuses unknown formats.
func Decode[T any](data []byte) (T, error) {
	var e envelope[T]
	var none T
	if err := json.Unmarshal(data, &e); err != nil {
		return none, fmt.Errorf("not a zkfc record: %w", err)
	}
	if e.Format != FormatVersion {
		return none, fmt.Errorf("record has format %d, and this zkfc reads format %d", e.Format, FormatVersion)
	}
	return e.Record, nil
}
