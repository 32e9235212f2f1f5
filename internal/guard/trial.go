package guard

import (
	"errors"
	"sync"
	"time"

	"zkfc/clock"
)

// trialLength outlasts the 200 ms after which a kernel before 4.20 sends a held byte.
const trialLength = 300 * time.Millisecond

// ErrNoTimer means that no guard can be armed on this host.
var ErrNoTimer = errors.New("TCP pacing does not keep time here; the guard needs that of Linux 4.20 or later")

// TryKernel returns nil if fuses keep time on this host, and ErrNoTimer if they do not.
// Any other error may pass. The first success takes trialLength, and is remembered.
func TryKernel() error {
	trial.Lock()
	defer trial.Unlock()
	if trial.passed {
		return nil
	}
	err := tryFuses()
	trial.passed = err == nil
	return err
}

func tryFuses() error {
	var box fuseBox
	long, err := box.light(clock.Now().Add(maxFuse), trialLength)
	if err != nil {
		return err
	}
	defer long.close()
	short, err := box.light(clock.Now().Add(trialLength), trialLength)
	if err != nil {
		return err
	}
	defer short.close()
	giveUp := short.at.Add(5 * time.Second)
	for time.Sleep(trialLength); !short.burnt() && clock.Now() < giveUp; {
		time.Sleep(time.Millisecond)
	}
	if !short.burnt() || long.burnt() {
		return ErrNoTimer
	}
	return nil
}

var trial struct {
	sync.Mutex
	passed bool
}
