//go:build nfs

// Package nfs_test fails real NameNodes over on kernel NFS. Run it with make test-nfs.
package nfs_test

import (
	"os"
	"testing"

	"zkfc/lab/nfs"
)

func TestMain(m *testing.M) {
	nfs.Enter()
	os.Exit(m.Run())
}

type scenario struct {
	name string
	run  func(*testing.T, *pair)
}

func scenariosOn(version nfs.Version) []scenario {
	scenarios := []scenario{
		{"power-off", powerOff},
		{"power-off-after-roll", powerOffAfterRoll},
		{"dead-standby", deadStandby},
		{"stale-listings", staleListings},
		{"partition-with-late-write", partitionWithLateWrite},
		{"cut-from-zookeeper-and-peer", cutFromZooKeeperAndPeer},
		{"mount-hung-for-all", mountHungForAll},
		{"mount-hung-for-active", mountHungForActive},
	}
	if version == nfs.V3 { // An NFSv4 server goes on serving a replaced file.
		scenarios = append(scenarios, scenario{"paused-with-its-clock", pausedWithItsClock})
	}
	return scenarios
}

func TestFaults(t *testing.T) {
	for _, version := range []nfs.Version{nfs.V3, nfs.V42} {
		t.Run("v"+string(version), func(t *testing.T) {
			// One pair lives through them all, so each meets what the last left behind.
			p := startPair(t, version)
			for _, scenario := range scenariosOn(version) {
				if !t.Run(scenario.name, func(t *testing.T) {
					scenario.run(t, p)
					p.settle(t)
				}) {
					t.Fatal("the remaining scenarios need a sound pair")
				}
			}
		})
	}
}
