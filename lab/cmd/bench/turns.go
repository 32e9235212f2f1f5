package main

import (
	"fmt"
	"os"
	"sync"
	"time"
)

// clustersAtOnce lets each kind of cluster wait out timeouts while another of its kind works.
const clustersAtOnce = 8

// machine belongs to one cluster at a time, for all work and all short gaps. Only waiting overlaps.
var machine sync.Mutex

// takeTurn returns the function that ends the turn, which may be called twice.
func takeTurn() func() {
	machine.Lock()
	return sync.OnceFunc(machine.Unlock)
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
