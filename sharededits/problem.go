// Package sharededits makes sure that a NameNode about to be promoted finds every
// acknowledged edit in a file:// shared edits directory, and survives reading them.
//
// The NameNode replays and finalizes the segments itself. A [Follower] verifies them
// beforehand, mends what a dying writer left half done, and refuses everything else
// with a [Problem]. [List], [Verify] and [Repair] do the same work offline.
package sharededits

import (
	"fmt"
	"strings"
)

// Code names a kind of Problem. Codes are stable: they label metrics and runbook entries.
type Code string

// The kinds of Problem.
const (
	CodeUnformatted   Code = "edits_unformatted"    // No current/VERSION: most likely not mounted.
	CodeWrongCluster  Code = "edits_wrong_cluster"  // VERSION names another file system.
	CodeNewerLayout   Code = "edits_newer_layout"   // Written by a newer Hadoop than the NameNode's.
	CodeDamaged       Code = "edits_damaged"        // Edits that may have been acknowledged are unreadable.
	CodeGap           Code = "edits_gap"            // No segment holds some txids.
	CodeSetAside      Code = "edits_set_aside"      // A file that a NameNode set aside continues the log.
	CodeOverlap       Code = "edits_overlap"        // Two segments claim the same txids.
	CodeStillWriting  Code = "edits_still_writing"  // Somebody is writing: the proof of fencing is false.
	CodeNameNodeAhead Code = "edits_namenode_ahead" // The NameNode has applied more than the log holds.
	CodeLocalDiverged Code = "edits_local_diverged" // Local edits go past or against the shared log.
	CodeLocalDamaged  Code = "edits_local_damaged"  // The NameNode would fail to recover a local segment.
	CodeNotReplayed   Code = "edits_not_replayed"   // The promoted NameNode did not continue the verified log.
)

// Problem is a reason why the edit log must not be replayed as it is.
type Problem struct {
	Code      Code   `json:"code"`
	File      string `json:"file"`                // The segment or directory at fault.
	Offset    int64  `json:"offset,omitempty"`    // Of the first bad record in File.
	FirstTxID int64  `json:"firstTxid,omitempty"` // The first txid affected; 0 if none is.
	LastTxID  int64  `json:"lastTxid,omitempty"`  // The last txid known to be affected.
	Detail    string `json:"detail"`              // What was seen.
	GoodCopy  string `json:"goodCopy,omitempty"`  // Where the edits may still be.
	Remedy    string `json:"remedy"`
}

// Error gives the whole Problem on one line.
func (p *Problem) Error() string {
	var b strings.Builder
	b.WriteString(p.Summary())
	if p.GoodCopy != "" {
		fmt.Fprintf(&b, "; look for a good copy in %s", p.GoodCopy)
	}
	fmt.Fprintf(&b, "; remedy: %s", p.Remedy)
	return b.String()
}

// Summary says what is wrong and where, without the remedy.
func (p *Problem) Summary() string {
	where := p.File
	if p.Offset > 0 {
		where += fmt.Sprintf(" at offset %d", p.Offset)
	}
	if p.LastTxID > p.FirstTxID {
		where += fmt.Sprintf(", txids %d-%d", p.FirstTxID, p.LastTxID)
	} else if p.FirstTxID > 0 {
		where += fmt.Sprintf(", txid %d", p.FirstTxID)
	}
	return where + ": " + p.Detail
}

// lostEdits describes edits of the storage directory root that only a copy can bring back.
func lostEdits(code Code, root, file string, first, last int64, detail string) *Problem {
	return &Problem{
		Code: code, File: file, FirstTxID: first, LastTxID: max(first, last), Detail: detail,
		GoodCopy: fmt.Sprintf("dfs.namenode.edits.dir of the NameNode that was active at txid %d", first),
		Remedy:   fmt.Sprintf("on that NameNode's host, run `haadmin edits repair %s --from LOCAL_EDITS_DIR`", root),
	}
}

func stillWriting(file string) *Problem {
	return &Problem{
		Code: CodeStillWriting, File: file, Detail: "it is still being written",
		Remedy: "stop the NameNode that writes it; if that one was reported fenced, mend dfs.ha.fencing.methods",
	}
}
