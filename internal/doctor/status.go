package doctor

import (
	"cmp"
	"fmt"

	"zkfc/failover"
	"zkfc/internal/control"
)

const (
	nameNodeDown       = "the NameNode is not running"
	nameNodeDownRemedy = "Read the end of its log, then start it: `hdfs --daemon start namenode`."
)

var gateRemedies = map[string]string{
	CheckDNS:   "Make the name resolve to its host on every DNS server, or in /etc/hosts. ha.dns.servers chooses the servers.",
	CheckClock: "Mend the time service (`chronyc tracking` shows its state). ha.ntp.servers chooses the servers, and ha.ntp.max-skew the limit.",
}

func (f *findings) checkGates(gates []control.Gate) {
	for _, gate := range gates {
		remedy := cmp.Or(gateRemedies[gate.Name], "See this controller's log.")
		if gate.Verdict == "pass" {
			f.ok(gate.Name, "%s", gate.Detail)
		} else {
			f.add(Critical, gate.Name, "this node cannot be promoted: "+gate.Detail, remedy)
		}
		for _, warning := range gate.Warnings {
			f.add(Warning, gate.Name, warning, remedy)
		}
	}
}

func (f *findings) checkNameNode(status control.Status) {
	switch nameNode := status.NameNode; {
	case status.Lease.Suspended:
		f.add(Critical, CheckNameNode, "the guard has suspended the NameNode: "+status.Reason.Sentence,
			"Restore this host's access to ZooKeeper or the shared directory. Never send SIGCONT: the guard resumes or kills it.")
	case nameNode.Role == failover.Gone:
		f.add(Critical, CheckNameNode, nameNodeDown, nameNodeDownRemedy)
	case !nameNode.Healthy:
		f.add(Critical, CheckNameNode, "the NameNode is not healthy: "+cmp.Or(nameNode.Problem, "it has not answered yet"),
			"Look in its log for long garbage collections, a full RPC queue or a full disk.")
	case nameNode.LockStuck:
		f.add(Critical, CheckNameNode, "the NameNode passes health checks, but its namesystem lock is stuck",
			fmt.Sprintf("`jstack %d` shows the holder. A transition needs that lock too, so if it does not let go, kill the NameNode: a standby then takes over.", nameNode.PID))
	case nameNode.SafeMode:
		f.add(Warning, CheckNameNode, "the NameNode is in safe mode",
			"Wait for the DataNodes' reports. If it was entered by hand, run `hdfs dfsadmin -safemode leave`.")
	default:
		f.ok(CheckNameNode, "the NameNode is healthy")
	}
}

func (f *findings) checkGuard(status control.Status, unguardable error) {
	switch {
	case unguardable == nil && status.NameNode.PID != 0:
		f.ok(CheckGuard, "the NameNode can be signalled")
	case unguardable == nil:
	case status.Lease.Needed:
		f.add(Critical, CheckGuard, fmt.Sprintf("unguarded: %v. If this host is lost while active, only a fencing method or --assume-fenced can replace it", unguardable), guardRemedy)
	default:
		f.add(Warning, CheckGuard, fmt.Sprintf("the NameNode's exit or freeze is noticed late: %v", unguardable), guardRemedy)
	}
}

const guardRemedy = "Run the controller as the NameNode's user and in its PID namespace."

func (f *findings) checkEdits(edits control.Edits) {
	if edits.RecallProblem != "" {
		f.add(Warning, CheckMount, "NFSv4 delegations cannot be recalled, so a dead host's would stall a takeover: "+edits.RecallProblem,
			"Let the controller open the files in current/ for writing, or mount with vers=3.")
	}
	switch {
	case !edits.Reachable:
		f.add(Critical, CheckMount, "the controller cannot use the shared directory", "Check the NFS server and the mount on this host, and that the controller may write there.")
	case edits.Problem.Code == failover.CodeEditsDropped:
		f.add(Critical, CheckEdits, edits.Problem.Sentence, "Make the shared directory writable, then restart this NameNode.")
	case !edits.Problem.None():
		f.add(Critical, CheckEdits, edits.Problem.Sentence,
			"`haadmin edits verify DIR` shows all that is wrong, and `haadmin edits repair --help` how to take a good copy from a NameNode's own directory.")
	case edits.Journal == "file":
		f.ok(CheckEdits, "the edits that the NameNode has yet to read are unbroken")
	}
}
