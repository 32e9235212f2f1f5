package failover

import "time"

const (
	catchUpPoll = 50 * time.Millisecond
	// holderPatience is how long a silent active may delay a planned failover. The bid then goes ahead without a catch-up.
	holderPatience = time.Second
)

// MeasureBacklog asks Node's NameNode for its last txid, and then ours.
type MeasureBacklog struct {
	Request uint64
	Node    string
	Within  time.Duration // For Node's answer.
}

func (MeasureBacklog) action() {}

// BacklogMeasured answers a MeasureBacklog.
type BacklogMeasured struct {
	Request          uint64
	Written, Applied int64
	OK               bool
}

// catchUp lets the standby load a large backlog before the active stops. No call makes a standby
// tail, so this keeps the open segment short until its own timer does, and takes what it can get.
type catchUp struct {
	request  uint64
	holder   string
	giveUpAt Instant

	stage  catchUpStage
	lookAt Instant // When resting ends.
	tail   tailWatch
}

type catchUpStage int

const (
	catchUpOver catchUpStage = iota // Also one that was never needed.
	catchUpResting
	catchUpMeasuring // A MeasureBacklog is out.
	catchUpMeasured
	catchUpRolling // A RollLog is out.
)

func beginCatchUp(request uint64, holder string, giveUpAt Instant) catchUp {
	return catchUp{request: request, holder: holder, giveUpAt: giveUpAt, stage: catchUpResting}
}

func (e BacklogMeasured) record(f *facts) {
	p := f.errands.plan(e.Request)
	if p != nil {
		p.catchUp.recordBacklog(f.now, e)
	}
}

func (c *catchUp) recordBacklog(now Instant, e BacklogMeasured) {
	if c.stage != catchUpMeasuring {
		return // Its time ran out first.
	}
	if !e.OK {
		c.stage = catchUpOver // An active that does not answer is a reason to hurry.
		return
	}
	c.tail.looked(now, e.Written, e.Applied)
	c.stage = catchUpMeasured
}

func (c *catchUp) recordRoll(now Instant, e LogRolled) {
	if c.stage != catchUpRolling {
		return // Its time ran out first.
	}
	if !e.OK {
		c.stage = catchUpOver // The standby loads only finished segments, so waiting would gain nothing.
		return
	}
	c.tail.rolled(now, e.Segment)
	c.rest(now)
}

func (c *catchUp) rest(now Instant) { c.stage, c.lookAt = catchUpResting, now.Add(catchUpPoll) }

func (c *catchUp) step(now Instant, out *output) {
	if now >= c.giveUpAt {
		c.stage = catchUpOver
	}
	if c.stage == catchUpMeasured {
		c.follow(now, out)
	}
	if c.stage == catchUpResting && now >= c.lookAt {
		c.stage = catchUpMeasuring
		out.do(MeasureBacklog{Request: c.request, Node: c.holder, Within: holderPatience})
	}
	if c.stage == catchUpResting {
		out.wakeBy(c.lookAt)
	}
	if c.stage != catchUpOver {
		out.wakeBy(c.giveUpAt)
	}
}

// follow acts on the latest measurement.
func (c *catchUp) follow(now Instant, out *output) {
	switch {
	case c.tail.hasGainedAll(now):
		c.stage = catchUpOver
	case c.tail.isWorthARoll(now):
		roll := RollLog{Request: c.request, Node: c.holder, Purpose: KeepCatchingUp, Backlog: c.tail.backlog(), Within: c.giveUpAt.Sub(now)}
		if c.tail.open == 0 {
			roll.Purpose = BeginCatchingUp
		}
		c.stage = catchUpRolling
		out.do(roll)
	default:
		c.rest(now)
	}
}
