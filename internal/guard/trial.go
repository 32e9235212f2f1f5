package guard

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"zkfc/clock"
)

// trialLength outlasts the 200 ms after which a kernel before 4.20 sends a held byte.
const trialLength = 300 * time.Millisecond

// ErrNoTimer means that no guard can be armed on this host.
var ErrNoTimer = errors.New("the guard needs Linux 4.20 or later, and TCP on 127.0.0.1")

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
	for _, shortage := range []error{unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.ENOBUFS, errSlow} {
		if trial.passed || errors.Is(err, shortage) {
			return err
		}
	}
	return fmt.Errorf("%w: %w", ErrNoTimer, err)
}

func tryFuses() error {
	long, err := lightFuse(clock.Now().Add(maxFuse), trialLength)
	if err != nil {
		return err
	}
	defer long.remove()
	short, err := lightFuse(clock.Now().Add(trialLength), trialLength)
	if err != nil {
		return err
	}
	defer short.remove()
	giveUp := short.at.Add(5 * time.Second)
	for time.Sleep(trialLength); !short.burnt() && clock.Now() < giveUp; {
		time.Sleep(time.Millisecond)
	}
	if !short.burnt() || long.burnt() {
		return errors.New("its kernel timer does not keep time")
	}
	return nil
}

var trial struct {
	sync.Mutex
	passed bool
}
