package guard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"zkfc/clock"
	"zkfc/internal/process"
)

const (
	defaultHangTimeout   = 10 * time.Second
	defaultAnswerTimeout = 5 * time.Second
	// maxAlivePause is the longest that calls of Alive are merged for, well inside any systemd watchdog.
	maxAlivePause = time.Second
	// minGrace leaves the time to light a fuse, and to seal the target.
	minGrace = 20 * time.Millisecond
)

// Options sets how long each side waits for the other. Zero picks the default.
type Options struct {
	HangTimeout   time.Duration // With no Alive for this long, the daemon is killed and restarted. Default 10s.
	AnswerTimeout time.Duration // With a request unanswered this long, the guard is killed and replaced. Default 5s.
	WillArm       bool          // The guard gets ready now, so that its first Arm costs a takeover no time.
}

// Client is the daemon's side of the guard. No method blocks, all may be called
// concurrently, and requests are carried out in order. What is still queued when
// the daemon returns to Supervise is sent before it exits.
type Client struct {
	opts      Options
	inherited Inheritance
	requests  *mailbox[request]
	events    chan Event
	guardPID  atomic.Int64
	lastAlive atomic.Int64
	stopping  chan struct{}
	stopped   chan *link
}

// request is a message on its way to the guard.
type request struct {
	message
	seq      uint64
	answered bool  // The daemon expects Acked or Refused.
	invalid  error // It is refused without being sent.
}

// Connect joins the daemon to its guard. From now on the daemon must call Alive.
func Connect(opts Options) (*Client, error) {
	if thisDaemon.guard == nil || thisDaemon.client != nil {
		return nil, errNotSupervised
	}
	hello := thisDaemon.hello
	if hello.Op != opHello {
		return nil, errors.New("the guard sent no greeting")
	}
	guard, err := process.Open(hello.Subject)
	if err != nil && !errors.Is(err, process.ErrGone) {
		return nil, err
	}
	opts.HangTimeout = cmp.Or(max(opts.HangTimeout, 0), defaultHangTimeout)
	opts.AnswerTimeout = cmp.Or(max(opts.AnswerTimeout, 0), defaultAnswerTimeout)
	c := &Client{
		opts: opts, inherited: *hello.Hello, requests: newMailbox[request](), events: make(chan Event),
		stopping: make(chan struct{}), stopped: make(chan *link),
	}
	c.guardPID.Store(int64(hello.Subject.PID))
	c.requests.put(request{Op: opLimitSilence, Silence: c.silence()})
	if opts.WillArm {
		c.requests.put(request{message: message{Op: opPrepare}})
	}
	s := &session{client: c, link: thisDaemon.guard, guard: guard, state: c.inherited.State, wait: newPatience()}
	thisDaemon.client = c
	go s.run()
	return c, nil
}

// Events delivers answers and reports, in order. None is dropped.
func (c *Client) Events() <-chan Event { return c.events }

// Inherited returns what the guard held when it started this daemon.
func (c *Client) Inherited() Inheritance { return c.inherited }

// GuardPID returns the pid of the guard or of its stand-in, or zero while there is neither.
func (c *Client) GuardPID() int { return int(c.guardPID.Load()) }

// Arm has the guard hold want.Target to want.Deadline. Called again, it moves the deadline.
// It never resumes the target, and a deadline that has passed suspends it at once. It is refused
// if the target is gone or cannot be signalled, another living process is guarded, or the
// kernel's timer cannot be set. A nil memo keeps the previous one.
func (c *Client) Arm(seq uint64, want State, memo []byte) {
	invalid := checkMemo(memo)
	if want.Grace < minGrace {
		invalid = fmt.Errorf("the guard's grace of %v is less than %v", want.Grace, minGrace)
	}
	c.requests.put(request{seq: seq, answered: true, invalid: invalid, message: message{Op: opArm, State: want, Memo: slices.Clone(memo)}})
}

// Resume continues the armed target, whoever stopped it, if its deadline is still ahead.
func (c *Client) Resume(seq uint64) {
	c.requests.put(request{seq: seq, answered: true, Op: opResume})
}

// Disarm lets go of the target. If it is suspended it stays so, and sealed.
func (c *Client) Disarm(seq uint64) {
	c.requests.put(request{seq: seq, answered: true, Op: opDisarm})
}

// Keep has the guard hold data for every later daemon, in place of what it held before.
func (c *Client) Keep(data []byte) error {
	if len(data) > MaxKept {
		return fmt.Errorf("%d bytes are more than the guard keeps, which is %d", len(data), MaxKept)
	}
	c.requests.put(request{message: message{Op: opKeep, Kept: slices.Clone(data)}})
	return nil
}

func checkMemo(memo []byte) error {
	if len(memo) > MaxMemo {
		return fmt.Errorf("a memo of %d bytes is over the guard's limit of %d", len(memo), MaxMemo)
	}
	return nil
}

// Alive shows that the daemon's main loop turns, and feeds systemd's watchdog.
// Frequent calls are merged. Handle signals before the first Alive or Ready.
func (c *Client) Alive() {
	if now := clock.Now(); now.Sub(clock.Instant(c.lastAlive.Load())) >= c.alivePause() {
		c.lastAlive.Store(int64(now))
		c.requests.put(request{Op: opAlive, Silence: c.silence()})
	}
}

func (c *Client) alivePause() time.Duration { return min(c.opts.HangTimeout/8, maxAlivePause) }

// silence allows for the calls of Alive that were merged away.
func (c *Client) silence() time.Duration { return c.opts.HangTimeout + c.alivePause() }

// Ready tells systemd that the service has started.
func (c *Client) Ready() { c.requests.put(request{Op: opReady}) }

// Stopping tells systemd that the service is shutting down. After SIGTERM or SIGINT the guard has already done so.
func (c *Client) Stopping() { c.requests.put(request{Op: opStopping}) }

// stop queues the remaining requests and returns the link to the present guard, if there is one.
func (c *Client) stop() *link {
	close(c.stopping)
	return <-c.stopped
}
