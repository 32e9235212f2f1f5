// Package localnode is the failover machine's hold on this host's NameNode: it
// probes its health, watches its process, and sends it transitions and signals.
package localnode

import (
	"context"
	"log/slog"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/process"
	"zkfc/internal/wait"
)

// Config says how to reach the NameNode.
type Config struct {
	Health  *ipc.Client // For ha.ServiceProtocol, on the lifeline port if there is one.
	Service *ipc.Client // For the same on the service port. It is kept connected, so that a promotion pays for no handshake.
	// Listener finds the process that listens on the service port.
	Listener func(context.Context) (*process.Process, error)

	HealthInterval time.Duration
	StallTimeout   time.Duration
	HealthRPC      wait.Timeout
	NewActive      wait.Timeout
	Guarded        bool // The journal needs a guard.

	// MountHangs reports that the shared directory is not answering.
	MountHangs func() bool
	// Probed hears of each probe before the machine does, and also of one that failed for want of a login.
	Probed func(seen failover.NameNodeSeen, lockedOut bool)
	Log    *slog.Logger
}

// Node is this host's NameNode, through all its restarts.
type Node struct {
	processWatch
	config Config
}

// New does no I/O.
func New(config Config, post func(failover.Event)) *Node {
	return &Node{
		config: config, log: config.Log, post: post, listener: config.Listener, guarded: config.Guarded,
		poll: min(config.StallTimeout/16, 250*time.Millisecond), wake: make(chan struct{}, 1),
	}
}
