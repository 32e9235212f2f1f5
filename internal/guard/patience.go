package guard

import "time"

// patienceTicks is how many ticks make up a period.
const patienceTicks = 4

// patience times the other side's silence. It counts ticks rather than time, so
// that a pause that held up both sides is not blamed on the other.
type patience struct {
	*time.Timer
	period time.Duration
	ticks  int
}

func newPatience() *patience {
	p := &patience{Timer: time.NewTimer(time.Hour)}
	p.Stop()
	return p
}

func (p *patience) restart(period time.Duration) {
	p.period, p.ticks = period, 0
	p.Reset(period / patienceTicks)
}

// exhausted is called for each tick received from C.
func (p *patience) exhausted() bool {
	if p.ticks++; p.ticks >= patienceTicks {
		return true
	}
	p.Reset(p.period / patienceTicks)
	return false
}
