package rehearse

import (
	"cmp"
	"fmt"

	"zkfc/failover"
	"zkfc/internal/status"
)

// The finding for a NameNode that is not running, which haadmin can also see for itself.
const (
	NameNodeDown       = "the NameNode is not running"
	NameNodeDownRemedy = "Read the end of its log, then start it: `hdfs --daemon start namenode`."
)

var gateRemedies = map[string]string{
	CheckDNS:   "Make the name resolve to its host on every DNS server, or in /etc/hosts. ha.dns.servers chooses the servers.",
	CheckClock: "Mend the time service (`chronyc tracking` shows its state). ha.ntp.servers chooses the servers, and ha.ntp.max-skew the limit.",
}

func (f *Findings) checkGates(gates []status.Gate) {
	for _, gate := range gates {
		remedy := cmp.Or(gateRemedies[gate.Name], "See this controller's log.")
		if gate.Verdict == "pass" {
			f.OK(gate.Name, "%s", gate.Detail)
		} else {
			f.Add(Critical, gate.Name, "this node cannot be promoted: "+gate.Detail, remedy)
		}
		for _, warning := range gate.Warnings {
			f.Add(Warning, gate.Name, warning, remedy)
		}
	}
}

func (f *Findings) checkNameNode(report status.Status) {
	switch nameNode := report.NameNode; {
	case report.Lease.Suspended:
		f.Add(Critical, CheckNameNode, "the guard has suspended the NameNode: "+report.Reason.Sentence,
			"Restore this host's access to ZooKeeper or the shared directory. Never send SIGCONT: the guard resumes or kills it.")
	case nameNode.Role == failover.Gone:
		f.Add(Critical, CheckNameNode, NameNodeDown, NameNodeDownRemedy)
	case !nameNode.Healthy:
		f.Add(Critical, CheckNameNode, "the NameNode is not healthy: "+cmp.Or(nameNode.Problem, "it has not answered yet"),
			"Look in its log for long garbage collections, a full RPC queue or a full disk.")
	case nameNode.LockStuck:
		f.Add(Critical, CheckNameNode, "the NameNode passes health checks, but its namesystem lock is stuck",
			fmt.Sprintf("`jstack %d` shows the holder. A transition needs that lock too, so if it does not let go, kill the NameNode: a standby then takes over.", nameNode.PID))
	case nameNode.SafeMode:
		f.Add(Warning, CheckNameNode, "the NameNode is in safe mode",
			"Wait for the DataNodes' reports. If it was entered by hand, run `hdfs dfsadmin -safemode leave`.")
	default:
		f.OK(CheckNameNode, "the NameNode is healthy")
	}
}

func (f *Findings) checkGuard(report status.Status, unguardable error) {
	switch {
	case unguardable == nil && report.NameNode.PID != 0:
		f.OK(CheckGuard, "the NameNode can be signalled")
	case unguardable == nil:
	case report.Lease.Needed:
		f.Add(Critical, CheckGuard, fmt.Sprintf("unguarded: %v. If this host is lost while active, only a fencing method or --assume-fenced can replace it", unguardable), guardRemedy)
	default:
		f.Add(Warning, CheckGuard, fmt.Sprintf("the NameNode's exit or freeze is noticed late: %v", unguardable), guardRemedy)
	}
}

const guardRemedy = "Run the controller as the NameNode's user and in its PID namespace."

func (f *Findings) checkEdits(edits status.Edits) {
	if edits.RecallProblem != "" {
		f.Add(Warning, CheckMount, "NFSv4 delegations cannot be recalled, so a dead host's would stall a takeover: "+edits.RecallProblem,
			"Let the controller open the files in current/ for writing, or mount with vers=3.")
	}
	switch {
	case !edits.Reachable:
		f.Add(Critical, CheckMount, "the controller cannot use the shared directory", "Check the NFS server and the mount on this host, and that the controller may write there.")
	case edits.Problem.Code == failover.CodeEditsDropped:
		f.Add(Critical, CheckEdits, edits.Problem.Sentence, "Make the shared directory writable, then restart this NameNode.")
	case !edits.Problem.None():
		f.Add(Critical, CheckEdits, edits.Problem.Sentence,
			"`haadmin edits verify DIR` shows all that is wrong, and `haadmin edits repair --help` how to take a good copy from a NameNode's own directory.")
	case edits.Journal == "file":
		f.OK(CheckEdits, "the edits that the NameNode has yet to read are unbroken")
	}
}
