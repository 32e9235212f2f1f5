package sharededits

import (
	"fmt"
	"slices"
)

// verdict is what a NameNode would make of a directory.
type verdict struct {
	last     int64       // The last txid that it would have after replay.
	replayed []*verified // The segments that it would read, in order.
	mend     []*verified // Unacknowledged remains that would make it exit.
	problems []*Problem
}

// judge follows the txids from applied+1 through files, which survey returned. It does no I/O.
func (d *directory) judge(files []*verified, applied int64) verdict {
	result := verdict{last: min(applied, d.lastFinalized(applied))}
	next := applied + 1
	for i, v := range files {
		if p := d.judgeFile(v, &result); p != nil {
			result.problems = append(result.problems, p)
		}
		last := v.lastTxID()
		if !v.InProgress {
			last = v.LastTxID
		}
		result.last = max(result.last, min(last, applied))
		if i+1 < len(files) && files[i+1].FirstTxID == v.FirstTxID {
			continue // Of namesakes only the longest is read, and it sorts last.
		}
		if v.FirstTxID > next { // Even an empty segment shows that the txids before it were written.
			result.problems = append(result.problems,
				lostEdits(CodeGap, d.root, d.path(v.Name), next, v.FirstTxID-1, "no segment holds the txids before this one"))
			next = v.FirstTxID
		}
		if last <= applied || last < v.FirstTxID {
			continue
		}
		if len(result.replayed) > 0 && v.FirstTxID < next {
			result.problems = append(result.problems, d.overlap(v.Segment, v.FirstTxID, "it begins inside the segment before it"))
		}
		result.replayed = append(result.replayed, v)
		next = max(next, last+1)
		result.last = next - 1
	}
	if d.seenTxID > result.last && len(result.problems) == 0 {
		result.problems = append(result.problems, lostEdits(CodeGap, d.root, d.path(seenTxIDName), result.last+1, d.seenTxID,
			fmt.Sprintf("a segment began at txid %d, but the log ends at %d", d.seenTxID, result.last)))
	}
	return result
}

// lastFinalized is the last txid in a finalized segment's name. A log without any segment
// that could hold older edits, as after -initializeSharedEdits, continues from the NameNode's image.
func (d *directory) lastFinalized(applied int64) int64 {
	last := int64(-1)
	for _, s := range d.segments {
		if s.InProgress {
			last = max(last, s.FirstTxID-1)
		} else {
			last = max(last, s.LastTxID)
		}
	}
	if last < 0 {
		return applied
	}
	return last
}

func (d *directory) judgeFile(v *verified, result *verdict) *Problem {
	switch kind := v.tail.kind; {
	case kind == TailNoHeader, kind == TailHole && v.Segment == d.newest():
		result.mend = append(result.mend, v)
	case kind == TailHole, kind == TailDamaged:
		return d.damage(v)
	}
	if twin, ok := d.finalizedTwin(v); ok && v.lastRead() >= twin.LastTxID {
		return d.overlap(v.Segment, v.FirstTxID, "recovery would make it clash with "+twin.Name)
	}
	return nil
}

// finalizedTwin finds a finalized segment that begins where an in-progress one does,
// preferring the one whose name recovery would want.
func (d *directory) finalizedTwin(v *verified) (twin Segment, ok bool) {
	if !v.InProgress || v.lastRead() < v.FirstTxID {
		return twin, false
	}
	for _, s := range d.segments {
		if !s.InProgress && s.FirstTxID == v.FirstTxID && twin.LastTxID != v.lastRead() {
			twin, ok = s, true
		}
	}
	return twin, ok
}

func (d *directory) damage(v *verified) *Problem {
	last := v.tail.highest
	if last == unknownHighest {
		last = 0
	}
	p := lostEdits(CodeDamaged, d.root, d.path(v.Name), v.next, last, v.tail.detail)
	p.Offset = v.offset
	return p
}

func (d *directory) overlap(s Segment, txid int64, detail string) *Problem {
	return &Problem{
		Code: CodeOverlap, File: d.path(s.Name), FirstTxID: txid, LastTxID: txid, Detail: detail,
		Remedy: "compare both with `hdfs oev`, and move the one that the later segments do not continue out of " + d.current,
	}
}

// judgeLocal checks one local edits directory against the shared log. At promotion a NameNode
// recovers its local segments too, and reads any that ends after its last applied txid: of two
// with the same first txid the longer, and of two as long the local. So what a killed
// active left behind is harmless if it is shorter, the same, or already overtaken.
func (f *Follower) judgeLocal(d *directory, files []*verified, applied int64, shared verdict) ([]*verified, *Problem, error) {
	var mend []*verified
	for _, v := range files {
		refuse := func(code Code, first int64, detail string) ([]*verified, *Problem, error) {
			return nil, f.localProblem(code, d.path(v.Name), first, v.lastRead(), detail), nil
		}
		last := v.lastRead()
		if v.tail.kind == TailNoHeader {
			mend = append(mend, v)
			continue
		}
		if last == unknownHighest {
			return refuse(CodeLocalDamaged, v.next, v.tail.detail)
		}
		if twin, ok := d.finalizedTwin(v); ok && twin.LastTxID == last {
			return refuse(CodeLocalDamaged, v.FirstTxID, "recovery would make it clash with "+twin.Name)
		}
		if last <= applied || last < v.FirstTxID {
			continue
		}
		i := slices.IndexFunc(shared.replayed, func(s *verified) bool { return s.FirstTxID == v.FirstTxID })
		if i < 0 {
			return refuse(CodeLocalDiverged, max(applied+1, v.FirstTxID), "the NameNode would replay local edits that no shared segment matches")
		}
		twin := shared.replayed[i]
		if last > twin.lastTxID() {
			return refuse(CodeLocalDiverged, twin.next, "the NameNode would replay local edits that go past the shared "+twin.Name)
		}
		if last < twin.lastTxID() {
			continue
		}
		// At damage in the local copy the NameNode switches to the shared one, so only what precedes it counts.
		if same, err := f.shared.holds(twin, v.position); err != nil {
			return nil, nil, err
		} else if !same {
			return refuse(CodeLocalDiverged, v.FirstTxID, "the NameNode would replay local edits that differ from the shared "+twin.Name)
		}
	}
	return mend, nil, nil
}

func (f *Follower) localProblem(code Code, file string, first, last int64, detail string) *Problem {
	if last == unknownHighest {
		last = first
	}
	p := &Problem{
		Code: code, File: file, FirstTxID: first, LastTxID: last, Detail: detail, GoodCopy: f.shared.current,
		Remedy: "move the file out of its directory and keep it",
	}
	if code == CodeLocalDiverged {
		p.GoodCopy = ""
		p.Remedy = fmt.Sprintf("if no other NameNode has been active since, stop this one and restore the edits with "+
			"`haadmin edits repair %s --from LOCAL_EDITS_DIR --writer-stopped`; otherwise %s, then restart this NameNode", f.shared.root, p.Remedy)
	}
	return p
}
