package nfs

import (
	"errors"
	"fmt"
	"os/exec"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
)

// longestQuestion is more than the IP length of a call that only reads, and less
// than that of one that writes an edit.
const longestQuestion = 280

// CutInMidWrite is Cut(lab.Everything) at a moment when the NameNode, which must be
// logging edits, has sent one that has not reached the server. After Heal the
// kernel sends it again, whatever has become of the NameNode.
func (n *Node) CutInMidWrite() error {
	nft := func(script string) error { return proc.Run(exec.Command("nft", "-f", "-"), script).Err }
	dropWrites := fmt.Sprintf(`table ip latewrite {
chain forwarding { type filter hook forward priority 0; ip saddr %s ip daddr %s ip length > %d drop; }
}`, n.IP, n.cluster.Server.IP, longestQuestion)
	// The first write dropped holds up the whole connection, and may be the controller's.
	return proc.WaitFor("an edit in flight", proc.Patience, func() error {
		if err := nft(dropWrites); err != nil {
			return err
		}
		err := proc.WaitFor("a page of "+n.Name+" on its way to the server", time.Second, n.stuckInWriteback)
		if err == nil {
			err = n.Cut(lab.Everything)
		}
		return errors.Join(err, nft("delete table ip latewrite"))
	})
}

// stuckInWriteback looks twice, since pages for the guest's own disk count too, briefly.
// The controller's writes, being direct, never do.
func (n *Node) stuckInWriteback() error {
	_, err := n.Shell(`look() { grep -q '^Writeback: *[1-9]' /proc/meminfo; }; look; sleep 0.2; look`)
	return err
}
