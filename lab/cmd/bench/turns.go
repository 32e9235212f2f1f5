package main

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"
)

// clustersAtOnce lets each kind of cluster wait out timeouts while another of its kind works.
const clustersAtOnce = 8

// longTurn is what logging a backlog takes, with the work around it. No turn starts that close to a booking.
const longTurn = 15 * time.Second

var (
	// machine belongs to one cluster at a time, for all work and all short gaps. Only waiting overlaps.
	machine     sync.Mutex
	bookings    []time.Time // When clusters that have stepped aside need the machine again.
	bookingKept = sync.NewCond(&machine)
)

// awaitingTail admits two clusters at a time. Their writers go on while they wait, and more would disturb the gap being measured.
var awaitingTail = make(chan struct{}, 2)

// takeTurn returns the function that ends the turn, which may be called twice.
func takeTurn() func() {
	machine.Lock()
	for slices.ContainsFunc(bookings, func(at time.Time) bool { return time.Until(at) < longTurn }) {
		bookingKept.Wait()
	}
	return sync.OnceFunc(machine.Unlock)
}

// stepAside interrupts a turn, and lets other clusters work until then.
func stepAside(until time.Time) {
	bookings = append(bookings, until)
	machine.Unlock()
	time.Sleep(time.Until(until))
	machine.Lock()
	bookings = slices.DeleteFunc(bookings, until.Equal)
	bookingKept.Broadcast()
}

const (
	idleWindow   = 100 * time.Millisecond
	idleEnough   = 0.7
	idlePatience = 2 * time.Second
)

// awaitIdle lets newly started JVMs finish compiling, which would take a core from the takeover.
func awaitIdle() {
	for end := time.Now().Add(idlePatience); time.Now().Before(end); {
		idleBefore, allBefore := cpuTicks()
		time.Sleep(idleWindow)
		if idle, all := cpuTicks(); idle-idleBefore >= idleEnough*(all-allBefore) {
			return
		}
	}
}

func cpuTicks() (idle, all float64) {
	stat, _ := os.ReadFile("/proc/stat") // Without it there is nothing to wait for.
	var user, nice, system, ioWait float64
	_, _ = fmt.Sscanf(string(stat), "cpu %f %f %f %f %f", &user, &nice, &system, &idle, &ioWait)
	return idle, user + nice + system + idle + ioWait
}
