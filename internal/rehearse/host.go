package rehearse

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"zkfc/failover"
	"zkfc/internal/connect"
	"zkfc/internal/control"
	"zkfc/internal/fence"
	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/settings"
	"zkfc/internal/status"
	"zkfc/internal/zookeeper"
	"zkfc/sharededits"
)

// Controller is what a rehearsal needs of the controller that it runs in. None of it may block.
type Controller struct {
	Local     *settings.Local
	Connector *connect.Connector
	ZooKeeper zookeeper.Config // Its Dial is used for JournalNodes too.

	Status      func() status.Status
	Session     func() *zookeeper.Session // Nil while there is none.
	View        func() failover.View
	Unguardable func() error                 // Why the NameNode cannot be signalled.
	Identity    func() *sharededits.Identity // The NameNode's; nil until it has said.
}

// Host rehearses on one controller's host. It is safe for concurrent use.
type Host struct {
	Controller
	probes []*probe
}

// NewHost does no I/O.
func NewHost(c Controller) *Host {
	h := &Host{Controller: c}
	add := func(check, subject string, slow bool, run func(context.Context) Findings) {
		h.probes = append(h.probes, &probe{check: check, subject: subject, slow: slow, run: run})
	}
	add(CheckZooKeeper, "a ZooKeeper server", true, func(ctx context.Context) Findings {
		return h.checkQuorum(ctx, CheckZooKeeper, "ZooKeeper server", c.Local.ZooKeeper.Servers)
	})
	add(CheckACL, "ZooKeeper", false, h.checkACLs)
	if journal := c.Local.Journal; journal.Kind == settings.FileJournal {
		h.probes = append(h.probes, mountProbe(c.Local, c.Identity))
	} else {
		var addresses []string
		for _, node := range journal.Nodes {
			addresses = append(addresses, node.String())
		}
		add(CheckJournal, "a JournalNode", true, func(ctx context.Context) Findings {
			return h.checkQuorum(ctx, CheckJournal, "JournalNode", addresses)
		})
	}
	if c.Connector.Login() != nil {
		add(CheckKerberos, "the KDC", true, h.checkKerberos)
	}
	for _, peer := range c.Local.Peers {
		add(CheckPeers, "the NameNode or the controller of "+peer.ID, false, func(ctx context.Context) Findings { return h.checkPeer(ctx, peer) })
		add(CheckFencing, "the rehearsal of fencing "+peer.ID, true, func(ctx context.Context) Findings { return h.checkFencing(ctx, peer) })
	}
	return h
}

// Rehearse changes nothing, and returns within the Budget.
func (h *Host) Rehearse(ctx context.Context) status.Rehearsal {
	f := runProbes(ctx, Budget, h.probes)
	report := h.Status()
	f.checkSession(h.Local, report.ZooKeeper)
	f.checkBreadcrumb(h.View())
	f.checkGates(report.Gates)
	f.checkNameNode(report)
	f.checkGuard(report, h.Unguardable())
	f.checkEdits(report.Edits)
	f.checkTuning(h.Local)
	return status.Rehearsal{Findings: f.On(h.Local.Self.ID), Settings: h.Local.Self.Shared()}
}

// checkQuorum connects to each server of a group that needs a majority.
func (h *Host) checkQuorum(ctx context.Context, check, kind string, addresses []string) (f Findings) {
	failures := make([]error, len(addresses))
	var all sync.WaitGroup
	for i, address := range addresses {
		all.Go(func() {
			conn, err := h.ZooKeeper.Dial(ctx, "tcp", address)
			failures[i] = err
			if err == nil {
				conn.Close()
			}
		})
	}
	all.Wait()
	const remedy = "Start it, or mend its name or the network to it."
	for i, err := range failures {
		if err != nil {
			f.Add(Warning, check, fmt.Sprintf("%s %s cannot be reached: %v", kind, addresses[i], err), remedy)
		}
	}
	switch {
	case len(f) == 0:
		f.OK(check, "every %s accepts connections", kind)
	case 2*len(f) >= len(addresses):
		for i := range f {
			f[i].Severity, f[i].Remedy = Critical, "No majority is left. "+remedy
		}
	}
	return f
}

func (h *Host) checkKerberos(ctx context.Context) (f Findings) {
	login := h.Connector.Login()
	if err := login.Check(ctx); err != nil {
		f.Add(Critical, CheckKerberos, fmt.Sprintf("%s cannot log in afresh: %v", login.Principal(), err),
			"Failover works only until the present tickets run out. Check the KDC, and compare `klist -kt "+h.Local.Keytab+"` with the KDC's key version.")
	} else {
		f.OK(CheckKerberos, "%s logs in with its keytab", login.Principal())
	}
	return f
}

// checkPeer makes, on new connections, calls that need the same rights as a handover's.
func (h *Host) checkPeer(ctx context.Context, peer *settings.Node) (f Findings) {
	note := func(what string, err error) {
		switch {
		case err == nil:
			f.OK(CheckPeers, "the %s of %s answers this controller", what, peer.ID)
		case ipc.IsRemote(err, ipc.ClassAccessControl) || ipc.IsRemote(err, ipc.ClassAuthorization):
			f.Add(Critical, CheckPeers, fmt.Sprintf("the %s of %s refuses this controller: %v", what, peer.ID, err),
				"Run the controllers as the NameNodes' user, and admit it in hadoop-policy.xml.")
		case ipc.IsRefused(err):
			f.Add(Warning, CheckPeers, fmt.Sprintf("the %s of %s refuses connections from here", what, peer.ID), "Start it; if it is running, open its port to this host.")
		default:
			f.Add(Warning, CheckPeers, fmt.Sprintf("the %s of %s cannot be reached from here: %v", what, peer.ID, err),
				"Start it if it is down. Otherwise open its port to this host, or every handover waits for the lease or for fencing.")
		}
	}
	nameNode := h.Connector.NameNode(peer)
	defer nameNode.Close()
	_, err := nameNode.TransactionID(ctx)
	note("NameNode", err)
	rpc := h.Connector.Controller(peer, control.Protocol)
	defer rpc.Close()
	if _, err := control.NewClient(rpc).Ping(ctx); !control.IsApache(err) {
		note("controller", err)
	}
	return f
}

func methodRemedy(method fence.Method) string {
	if isSSH(method) {
		return "sshfence needs a key in dfs.ha.fencing.ssh.private-key-files that logs in without a passphrase, and fuser (package psmisc) on the other host."
	}
	return "Install the program on this host, or correct dfs.ha.fencing.methods."
}

// fencingVerdict lets the operator check what only they can know: whether a program really fences.
func fencingVerdict(method fence.Method) string {
	if method.NoOp {
		return method.Name + " is no proof: it can succeed without fencing"
	}
	return method.Name + " counts as fencing: when it succeeds, its target is taken to be stopped"
}

func isSSH(method fence.Method) bool { return strings.HasPrefix(method.Name, "sshfence") }

func (h *Host) checkFencing(ctx context.Context, peer *settings.Node) (f Findings) {
	fencer, err := h.Connector.Fencer(peer)
	if err != nil {
		f.Add(Critical, CheckFencing, err.Error(), fencingRemedy, fencingExample)
		return f
	}
	works := false
	var verdicts Findings
	for _, method := range fencer.Rehearse(ctx) {
		verdicts.OK(CheckFencing, "%s", fencingVerdict(method.Method))
		if method.Err != nil {
			f.Add(Warning, CheckFencing, fmt.Sprintf("%s would fail against %s: %v", method.Name, peer.ID, method.Err),
				methodRemedy(method.Method))
		} else {
			works = true
		}
	}
	switch {
	case !works && h.Local.WaitForFencing:
		f.Add(Critical, CheckFencing, "no method can fence "+peer.ID+", and ha.fencing.wait-for-methods makes a takeover wait for one",
			"Mend a method, or let the lease or the JournalNodes be the proof:", Property{"ha.fencing.wait-for-methods", "false"})
	case len(f) > 0:
	case fencer.HasReal():
		f.OK(CheckFencing, "the methods that fence %s passed their rehearsal", peer.ID)
	default:
		f.OK(CheckFencing, "the methods fence nothing, so the lease or the JournalNodes stop an old active")
	}
	return append(f, verdicts...)
}
