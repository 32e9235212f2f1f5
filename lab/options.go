package lab

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"zkfc/lab/ensemble"
	"zkfc/lab/sandbox"
)

// Controller says whose failover controller, or haadmin, to run.
type Controller string

// The controllers.
const (
	Ours   Controller = "ours"
	Apache Controller = "apache"
	None   Controller = "none"
)

// Conf is a set of Hadoop properties.
type Conf = map[string]string

// Unset, as a value in a Conf, removes the property that the lab would set.
const Unset = "\x00unset"

// DefaultNameservice names the nameservice unless Options.Nameservices does.
const DefaultNameservice = "lab"

// The range of Options.NameNodes.
const (
	minNameNodes = 2
	maxNameNodes = 5
)

// Options describes a cluster. The zero value is two NameNodes under our
// controller, one ZooKeeper, a shared directory and shell(/bin/true) fencing.
type Options struct {
	Dir     string // For all files. Default: a temporary directory that Close removes.
	Version string // Of Hadoop; see hadoop.Fetch.
	BinDir  string // Holds zkfc and haadmin. Default: see Binary.

	Nameservices []string
	NameNodes    int // In each nameservice, with the ids nn1, nn2 and so on.
	Observers    int // How many of those, counted from the last, are observers.
	JournalNodes int // None means a shared edits directory.
	DataNodes    int
	ZooKeeper    ensemble.Options // The lab fills in Dir, Dist and Host.

	Controller  Controller            // Default Ours, or None with Manual or NoNameNodes.
	Controllers map[string]Controller // Exceptions, by Node.Name.
	Manual      bool                  // Turns automatic failover off.
	NoNameNodes bool                  // The caller starts the NameNodes, and so the controllers too.
	NoWait      bool                  // Start does not wait for an active.

	ServicePort  bool
	LifelinePort bool
	BindHosts    bool // NameNodes listen on the wildcard address. Needs Isolated.

	Conf          Conf            // For all, over the lab's own properties.
	NodeConf      map[string]Conf // By Node.Name, over Conf.
	Env           []string        // For controllers and haadmin.
	JVMFlags      []string        // For every JVM but ZooKeeper's.
	NameNodeFlags []string        // For the NameNodes' JVMs.
	StockJVMs     bool            // Hadoop runs as in production, not tuned to start cheaply.

	// Kerberos starts a KDC and secures Hadoop's RPC at the level of Protection:
	// "authentication" (the default), "integrity" or "privacy".
	Kerberos   bool
	Protection string
	TicketLife time.Duration // Default: a day.

	// Isolated gives each node a network and mounts of its own, for Node.Cut and
	// Node.LoseHost. The program must have called EnterSandbox.
	Isolated bool
	// HostNames puts names from the lab's DNS in the configuration, in place of
	// addresses. Needs Isolated, where those servers are in resolv.conf.
	HostNames bool
	// HangableShared lets each node reach the shared directory through a mount of
	// its own, which Node.Cut can hang. Needs Isolated and /dev/fuse.
	HangableShared bool
	// FaultyCalls passes our controllers' system calls through the lab, for Node.SetCallPolicy.
	FaultyCalls bool

	// Prepare runs once addresses and directories exist, before any JVM starts.
	// It may call SetConf and add to Cluster.Options.Env.
	Prepare func(*Cluster) error
}

func (o *Options) complete() error {
	if len(o.Nameservices) == 0 {
		o.Nameservices = []string{DefaultNameservice}
	}
	o.NameNodes = cmp.Or(o.NameNodes, minNameNodes)
	if o.Manual || o.NoNameNodes {
		o.Controller = cmp.Or(o.Controller, None)
	}
	o.Controller = cmp.Or(o.Controller, Ours)
	o.Protection = cmp.Or(o.Protection, "authentication")
	switch {
	case o.NameNodes < minNameNodes || o.NameNodes > maxNameNodes:
		return fmt.Errorf("NameNodes is %d; it must be from %d to %d", o.NameNodes, minNameNodes, maxNameNodes)
	case o.Observers < 0 || o.Observers >= o.NameNodes:
		return fmt.Errorf("%d observers do not fit among %d NameNodes", o.Observers, o.NameNodes)
	case o.Controller != Ours && o.Controller != Apache && o.Controller != None:
		return fmt.Errorf("the controller %q is not %s, %s or %s", o.Controller, Ours, Apache, None)
	case o.Isolated && !sandbox.Inside():
		return sandbox.ErrOutside
	case !o.Isolated && (o.BindHosts || o.HostNames || o.HangableShared):
		return errors.New("BindHosts, HostNames and HangableShared need Isolated")
	case o.HangableShared && o.JournalNodes > 0:
		return errors.New("HangableShared needs a shared directory, not JournalNodes")
	}
	return nil
}

// ApacheTuned holds the quickest settings with which Apache's controller rides
// out a pause of 3 s.
var ApacheTuned = Conf{
	"ha.zookeeper.session-timeout.ms":                          "4000",
	"ha.health-monitor.rpc-timeout.ms":                         "4000",
	"ha.health-monitor.check-interval.ms":                      "100",
	"ha.failover-controller.graceful-fence.rpc-timeout.ms":     "500",
	"ha.failover-controller.graceful-fence.connection.retries": "0",
	"dfs.ha.zkfc.nn.http.timeout.ms":                           "0",
	"ipc.client.connect.timeout":                               "500",
	"ipc.client.connect.retry.interval":                        "50",
}

// OursTuned is the same for our controller. A collection pauses no controller and
// stops no process, so it bounds only the health check's timeout.
var OursTuned = Conf{
	"ha.zookeeper.session-timeout.ms":  "4000",
	"ha.health-monitor.rpc-timeout.ms": "4000",
	"ha.health-monitor.stall-timeout":  "500ms",
	"ha.lease.duration":                "500ms",
}
