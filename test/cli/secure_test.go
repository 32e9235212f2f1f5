//go:build integration

package cli

import (
	"testing"

	"zkfc/lab"
)

func TestKerberosAndJournalNodes(t *testing.T) {
	o := operator{t: t, Cluster: lab.StartTest(t, lab.Options{Kerberos: true, JournalNodes: 1})}
	o.await("status", 0, "could take over in about", "not needed")
	o.await("doctor --all", 1, "OK kerberos", "OK journalnodes", "OK peers", "anyone may change its election", "0 critical")
	o.must(matches(o.Node("nn1").ZKFC(lab.Ours, "", "check"), 0, []string{"dfs.ha.tail-edits.in-progress", "0 critical"}))
	o.run("failover", 0, "is active", "asked by: "+lab.Superuser)

	o.must(o.KDC.Rekey(t.TempDir()+"/new.keytab", lab.Superuser+"/"+o.Node("nn1").Host))
	o.JournalNodes[0].Kill()
	o.await("doctor", 2, "CRITICAL controller (nn1)", "klist -kt", "CRITICAL journalnodes", "No majority")
}
