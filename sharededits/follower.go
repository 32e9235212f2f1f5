package sharededits

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"
)

// UnknownTxID stands for the applied txid of a NameNode that does not answer.
// Poll then follows only the segments in progress.
const UnknownTxID int64 = -1

const (
	// patience is how long Poll must see a Problem before it reports it. A live writer's
	// flush, or a listing made during its roll, can look like one for a moment.
	patience = time.Second
	// maxLooks bounds the attempts to see a directory whose files are being renamed.
	maxLooks = 4
)

// Follower keeps up with one shared edits directory and this node's local ones, so that
// little is left to verify at a takeover. It is for one goroutine at a time, and its
// methods hang for as long as the mount does.
type Follower struct {
	shared *directory
	locals []*directory

	identity   Identity // As last read by Poll.
	identified int      // The listing at which it was read.
	// reached is how far the log has been verified. It may not end earlier, unless a
	// successor has since begun a segment and so dropped a late, unacknowledged write.
	reached extent
	// nameToBlock is the first txid of a placeholder whose name is still to be blocked, or 0.
	nameToBlock int64

	suspect      Problem
	suspectSince time.Time

	audit    audit
	recaller *recaller
	recalled int // The listing for which a recall was last requested.
}

// extent is the first txid of a segment and the last of the log.
type extent struct{ first, last int64 }

// NewFollower follows the storage directories (those that contain "current") of
// dfs.namenode.shared.edits.dir and dfs.namenode.edits.dir. It does no I/O.
func NewFollower(sharedDir string, localDirs []string) *Follower {
	s := newScanner()
	f := &Follower{shared: newDirectory(filepath.Clean(sharedDir), s)}
	for _, dir := range localDirs {
		if dir = filepath.Clean(dir); dir != f.shared.root {
			f.locals = append(f.locals, newDirectory(dir, s))
		}
	}
	return f
}

// Close releases the files held against delegations. It does not wait for the mount.
func (f *Follower) Close() {
	if f.recaller != nil {
		f.recaller.stop()
		f.recaller = nil
	}
}

// Status is the state of the shared log.
type Status struct {
	LastTxID         int64    // The last txid in the log.
	SegmentFirstTxID int64    // The first txid of the newest segment; 0 if there is none.
	Problem          *Problem // Why Prepare would refuse; nil if no reason is known.
	RecallErr        error    // Why the latest recall of NFSv4 delegations failed.
	BlockErr         error    // Why a name that an old writer may yet create could not be blocked.
}

// Poll verifies what was appended since the last call, and a little of what was verified
// before. applied is the local NameNode's last txid, or UnknownTxID. A Problem is reported,
// in the Status, once it has lasted a second; the error is for failures to read.
func (f *Follower) Poll(applied int64) (Status, error) {
	view, err := f.look(applied, following, (*directory).refresh)
	var problem *Problem
	if err != nil && !errors.As(err, &problem) {
		return Status{}, err
	}
	newest := f.shared.newest()
	status := Status{LastTxID: view.last, SegmentFirstTxID: newest.FirstTxID}
	if err == nil {
		problem = view.problem
		status.RecallErr, status.BlockErr = f.recall(), f.blockSpentName()
		f.audit.step(f.shared, view.files)
	}
	status.Problem = f.lasting(problem)
	return status, nil
}

// lasting returns p once the same fault has been seen for long enough.
func (f *Follower) lasting(p *Problem) *Problem {
	if p == nil {
		f.suspect = Problem{}
		return nil
	}
	if key := (Problem{Code: p.Code, File: p.File, FirstTxID: p.FirstTxID}); key != f.suspect {
		f.suspect, f.suspectSince = key, time.Now()
	}
	if time.Since(f.suspectSince) < patience {
		return nil
	}
	return p
}

// view is the outcome of one look at all directories.
type view struct {
	verdict
	files     []*verified // The shared segments that were verified.
	localMend map[*directory][]*verified
	problem   *Problem // The first, if any.
}

// newestOpen returns the segment at the end of the log if it is in progress, and otherwise nil.
func (v view) newestOpen() *verified {
	if len(v.files) == 0 {
		return nil
	}
	if newest := v.files[len(v.files)-1]; newest.InProgress && newest.lastTxID() >= v.last {
		return newest
	}
	return nil
}

// look verifies and judges all directories, and looks again if a roll got in the way.
func (f *Follower) look(applied int64, c care, refresh func(*directory, int64) error) (v view, err error) {
	for range maxLooks {
		if v, err = f.lookOnce(applied, c, refresh); !vanished(err) {
			break
		}
		for _, d := range append([]*directory{f.shared}, f.locals...) {
			d.settled = false
		}
	}
	return v, err
}

func (f *Follower) lookOnce(applied int64, c care, refresh func(*directory, int64) error) (view, error) {
	// Local directories first: a live NameNode writes them second, so they cannot seem ahead.
	locals := map[*directory][]*verified{}
	floor := applied
	if applied == UnknownTxID {
		floor = unknownHighest
	} else if err := f.surveyLocals(applied, c, locals); err != nil {
		return view{}, err
	}
	if err := refresh(f.shared, floor); err != nil {
		return view{}, err
	}
	if err := f.noticeFormat(); err != nil {
		return view{}, err
	}
	from := applied
	if applied == UnknownTxID {
		from = f.shared.lastFinalized(0)
	}
	files, err := f.shared.survey(from, c)
	if err != nil {
		return view{}, err
	}
	v := view{verdict: f.shared.judge(files, from), files: files, localMend: map[*directory][]*verified{}}
	if err := f.shared.checkSetAside(files, &v.verdict); err != nil {
		return view{}, err
	}
	if v.problem = f.firstProblem(v.verdict, applied); v.problem != nil {
		return v, nil //nolint:nilerr // The look succeeded; a Problem is what it found.
	}
	// A late rename may take a placeholder away, and no edit with it.
	if open := v.newestOpen(); len(f.shared.segments) > 0 && (open == nil || !open.isPlaceholder()) {
		f.reached = extent{f.shared.newest().FirstTxID, v.last}
	}
	for _, d := range f.locals {
		if v.localMend[d], v.problem, err = f.judgeLocal(d, locals[d], applied, v.verdict); v.problem != nil || err != nil {
			break
		}
	}
	return v, err
}

func (f *Follower) surveyLocals(applied int64, c care, into map[*directory][]*verified) error {
	for _, d := range f.locals {
		err := d.refresh(applied)
		if isCode(err, CodeUnformatted) {
			continue // A NameNode reads nothing from a directory that is gone.
		}
		if err == nil {
			into[d], err = d.survey(applied, c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isCode(err error, code Code) bool {
	var p *Problem
	return errors.As(err, &p) && p.Code == code
}

// noticeFormat forgets the old log when the directory has been formatted anew.
func (f *Follower) noticeFormat() error {
	if f.identified == f.shared.listings {
		return nil
	}
	id, err := f.shared.identity()
	if err != nil {
		return err
	}
	if !id.Same(f.identity) {
		f.reached = extent{}
		clear(f.shared.verified)
	}
	f.identity, f.identified = id, f.shared.listings
	return nil
}

// firstProblem adds to the verdict what only we know: how far the log once went.
func (f *Follower) firstProblem(v verdict, applied int64) *Problem {
	d := f.shared
	switch {
	case len(v.problems) > 0:
		return v.problems[0]
	case v.last < f.reached.last && d.newest().FirstTxID <= f.reached.first:
		p := lostEdits(CodeGap, d.root, d.path(d.newest().Name), v.last+1, f.reached.last,
			fmt.Sprintf("the log ends at txid %d, but was read up to %d before", v.last, f.reached.last))
		p.Remedy += "; if the log was cut back on purpose, restart this controller"
		return p
	case v.last < applied:
		p := lostEdits(CodeNameNodeAhead, d.root, d.current, v.last+1, applied,
			fmt.Sprintf("the NameNode is at txid %d, but the shared log ends at %d", applied, v.last))
		p.Remedy += "; if another NameNode has been active since, stop this one and run `hdfs namenode -bootstrapStandby`"
		return p
	}
	return nil
}
