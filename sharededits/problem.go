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

	"zkfc/internal/codes"
)

// Code names a kind of Problem. Codes are stable, and the runbook explains each.
type Code = codes.Code

// The kinds of Problem.
var (
	CodeUnformatted   = codes.LogUnformatted
	CodeWrongCluster  = codes.LogWrongCluster
	CodeNewerLayout   = codes.LogNewerLayout
	CodeDamaged       = codes.LogDamaged
	CodeGap           = codes.LogGap
	CodeSetAside      = codes.LogSetAside
	CodeNotFenced     = codes.LogNotFenced
	CodeOverlap       = codes.LogOverlap
	CodeStillWriting  = codes.LogStillWriting
	CodeNameNodeAhead = codes.LogNameNodeAhead
	CodeLocalDiverged = codes.LogLocalDiverged
	CodeLocalDamaged  = codes.LogLocalDamaged
	CodeNotReplayed   = codes.LogNotReplayed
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
