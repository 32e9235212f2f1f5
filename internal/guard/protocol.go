package guard

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
	"zkfc/internal/process"
)

// Size limits, in bytes.
const (
	MaxMemo = 4096
	MaxKept = 16 << 20
)

// State is what the guard is doing.
type State struct {
	Target   process.Identity // Zero when disarmed.
	Deadline clock.Instant
	Grace    time.Duration // How long after the deadline the kernel acts for a guard that has not.
	// Lethal has the kernel then kill the target, and not stop it. Any SIGCONT undoes a stop,
	// and a guard that cannot run cannot seal it.
	Lethal    bool
	Suspended bool // The guard has stopped and sealed Target, and only Resume may continue it.
}

// Armed reports whether the guard has a target.
func (s State) Armed() bool { return s.Target != process.Identity{} }

func (s State) lastResort() unix.Signal {
	if s.Lethal {
		return unix.SIGKILL
	}
	return unix.SIGSTOP
}

// Inheritance is what a daemon finds when it starts. Later changes come as events.
type Inheritance struct {
	State
	Memo     []byte // The latest that an earlier daemon left.
	Restarts int    // Zero for the guard's first daemon.
	// Cause says what became of the previous daemon. One that hung on a mount may still hold its ports.
	Cause string
}

// Kind tells events apart.
type Kind int

const (
	// Acked answers the Arm, Resume or Disarm with that Seq: it is done.
	Acked Kind = iota + 1
	// Refused answers the Arm, Resume or Disarm with that Seq: Err says why not.
	Refused
	// Suspended means that the target has been stopped.
	Suspended
	// Killed means that the target ran again without Resume, and was sent SIGKILL. TargetGone follows.
	Killed
	// TargetGone means that the target has died and the guard has disarmed.
	TargetGone
	// GuardLost means that the guard died or hung, as Err says, and a stand-in
	// takes its place. If it was armed, Suspended or TargetGone follows. Nothing
	// supervises the daemon any more, so it should hand over and exit.
	GuardLost
)

func (k Kind) String() string {
	return [...]string{"none", "acked", "refused", "suspended", "killed", "target gone", "guard lost"}[k]
}

// Event is an answer or a report from the guard.
type Event struct {
	Kind   Kind
	Seq    uint64           // For Acked and Refused.
	Err    error            // For Refused and GuardLost.
	Target process.Identity // For Suspended, Killed and TargetGone.
	State  State            // After the event.
}

// Causes of a refusal. Arm can also give process.ErrGone.
var (
	ErrNotArmed  = errors.New("the guard is not armed")
	ErrExpired   = errors.New("the deadline has passed")
	ErrGuardLost = errors.New("the guard was lost")
)

// causes keep their identity across the socket, by their position here.
var causes = []error{ErrNotArmed, ErrExpired, process.ErrGone}

type op int

const (
	// Requests of the daemon. Each but the goodbye gets one opReply, in order.
	opArm op = iota + 1
	opResume
	opDisarm
	opLimitSilence
	opAlive
	opReady
	opStopping
	opKeep
	opPrepare
	opGoodbye
	// From the guard.
	opHello
	opReply
	opReport
)

// message is one line of JSON. Both ends are the same binary, so it has no version.
type message struct {
	Op      op
	State   State            `json:",omitzero"` // In opArm, Suspended asks for the target to be stopped.
	Memo    []byte           `json:",omitzero"`
	Kept    []byte           `json:",omitzero"` // In opKeep and opHello.
	Silence time.Duration    `json:",omitzero"` // How long the daemon may go without opAlive.
	Kind    Kind             `json:",omitzero"`
	Subject process.Identity `json:",omitzero"` // The target in a report, the guard in opHello.
	Refusal *refusal         `json:",omitzero"`
	Hello   *Inheritance     `json:",omitzero"`
}

// refusal is an error on the wire.
type refusal struct {
	Text  string
	Cause int // An index into causes, or -1.
}

func newRefusal(err error) *refusal {
	if err == nil {
		return nil
	}
	for i, cause := range causes {
		if errors.Is(err, cause) {
			return &refusal{err.Error(), i}
		}
	}
	return &refusal{err.Error(), -1}
}

func (r *refusal) Error() string { return r.Text }

func (r *refusal) Is(err error) bool { return r.Cause >= 0 && errors.Is(causes[r.Cause], err) }
