package sharededits

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

const (
	// mendSettle is the least time for which a segment is watched before it is cut:
	// a flush in flight looks just like one that will never finish.
	mendSettle = 50 * time.Millisecond
	// maxRounds allows for a fence, a cut, a placeholder, and a last look at the result.
	maxRounds = 4
)

// Request describes the NameNode about to be promoted. The old writer must already be fenced.
type Request struct {
	Applied  int64    // Its last applied txid. An earlier reading, of the same process, is safe.
	Identity Identity // From its versionRequest.
	Epoch    int64    // Of the term; it names the files of a repair.
	// StillMine fails once a later term may have begun. It is called only around a repair.
	StillMine func() error
	// Settle, if nonzero, is how long to watch that the log has stopped growing.
	Settle time.Duration
	// WriterMayWake says that only a lapsed lease stands against the old writer. If its
	// host was paused together with its clock, it does not know of that.
	WriterMayWake bool
	// CopyBudget, if nonzero, is how long the copy that fences such a writer may take.
	CopyBudget time.Duration
}

func (r Request) label() string { return fmt.Sprintf("epoch-%d", r.Epoch) }

// End is where a verified log ends.
type End struct {
	LastTxID int64
	Segment  int64 // The first txid of the segment that holds LastTxID; 0 if the NameNode will read none.
}

// Prepared is a log that the NameNode can replay in full.
type Prepared struct {
	End                // The NameNode's new segment must start right after it: see Confirm.
	Recover []string   // The shared segments in progress, which the NameNode will finalize.
	Repairs []Repaired // The repairs made, also when Prepare then failed.
	Fenced  string     // The segment that was replaced, on NFSv3, because its writer may wake.
}

// Prepare checks, right before transitionToActive, that the NameNode will replay every
// acknowledged edit and survive it. A refusal is a *Problem; other errors are failures of I/O or of StillMine.
func (f *Follower) Prepare(req Request) (Prepared, error) {
	var result Prepared
	if req.Applied < 0 || req.StillMine == nil {
		return result, errors.New("preparing the shared edits needs the NameNode's applied txid and a check of the term")
	}
	for round := range maxRounds {
		v, err := f.look(req.Applied, deciding, func(d *directory, floor int64) error { return d.takeOver(floor, req) })
		if err != nil {
			return result, err
		}
		if err := f.shared.dropDisplaced(v, req); err != nil {
			return result, err
		}
		if err := f.checkFinal(v, req); err != nil {
			return result, err
		}
		open := v.newestOpen()
		// The fence comes first, because a repair keeps the file that it replaces alive.
		if round == 0 && open != nil && req.WriterMayWake && f.shared.mount.CanFence() {
			if err := f.shared.fence(open, req); err != nil {
				return result, err
			}
			result.Fenced = f.shared.path(open.Name)
			continue
		}
		before := len(result.Repairs)
		if err := f.mend(v, req, &result); err != nil {
			return result, err
		}
		if len(result.Repairs) > before {
			continue // What the NameNode will read is verified, never inferred.
		}
		if req.WriterMayWake && open != nil && open.isPlaceholder() {
			f.nameToBlock = open.FirstTxID
		}
		result.LastTxID = v.last
		for _, file := range v.files {
			if file.InProgress {
				result.Recover = append(result.Recover, file.Name)
			}
			if !file.empty() && file.lastTxID() == v.last {
				result.Segment = file.FirstTxID
			}
		}
		return result, nil
	}
	return result, stillWriting(f.shared.current)
}

// takeOver refreshes the directory, and disarms earlier recoverers: one that stalled
// just before its rename must not replace a segment after we have verified it.
func (d *directory) takeOver(floor int64, req Request) error {
	if _, err := d.stat(); err != nil {
		return err
	}
	if err := d.checkIdentity(req.Identity); err != nil {
		return err
	}
	if err := d.refreshHost(floor); err != nil || len(d.temporaries) == 0 {
		return err
	}
	if err := req.StillMine(); err != nil {
		return err
	}
	for _, name := range d.temporaries {
		if err := os.Remove(d.path(name)); err != nil && !vanished(err) {
			return err
		}
	}
	d.settled = false
	return d.refreshHost(floor)
}

// checkFinal refuses a view that is unsound or already out of date.
func (f *Follower) checkFinal(v view, req Request) error {
	settle := req.Settle
	if len(v.mend) > 0 {
		settle = max(settle, mendSettle)
	}
	// Growth comes first, since a live writer explains anything else.
	if err := f.shared.checkQuiet(v.files, settle); err != nil {
		return err
	}
	if v.problem != nil {
		return v.problem
	}
	for _, file := range v.files {
		if readable := req.Identity.LayoutVersion; readable != 0 && file.layout < readable {
			return &Problem{
				Code: CodeNewerLayout, File: f.shared.path(file.Name), FirstTxID: file.FirstTxID, LastTxID: file.lastTxID(),
				Detail: fmt.Sprintf("it has layout version %d, and this NameNode reads only up to %d", file.layout, readable),
				Remedy: "upgrade this NameNode to the Hadoop release of the one that wrote the segment",
			}
		}
	}
	return nil
}

// checkQuiet fails if the log changes between its survey and settle from now.
func (d *directory) checkQuiet(files []*verified, settle time.Duration) error {
	time.Sleep(settle)
	for _, v := range files {
		if !v.InProgress {
			continue
		}
		if grew, err := d.grew(v); grew || vanished(err) {
			return stillWriting(d.path(v.Name))
		} else if err != nil {
			return err
		}
	}
	newest := d.newest()
	changed, err := d.stat()
	if err == nil && (changed || settle > 0) {
		err = d.refreshHost(d.floor)
	}
	if err == nil && d.newest() != newest {
		return stillWriting(d.path(d.newest().Name))
	}
	return err
}

// grew looks at the records as well as the stamp, which stands still within a tick.
func (d *directory) grew(v *verified) (bool, error) {
	file, err := d.open(v.Name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	p := v.progress
	if err := d.scanner.scan(file, &p, through(v.next)); err != nil {
		return false, err
	}
	now, err := statFile(file)
	return err == nil && (p.position != v.position || now != v.tailStamp), err
}

// mend cuts off what a dying writer left unfinished, and spends a name that must not be used
// twice. Any other segment without a header becomes an empty file, which the NameNode deletes.
func (f *Follower) mend(v view, req Request, result *Prepared) error {
	apply := func(d *directory, plan replacement) error {
		plan.label, plan.allowed = req.label(), req.StillMine
		repaired, err := d.replace(plan)
		if err != nil {
			return fmt.Errorf("repairing %s: %w", repaired.File, err)
		}
		result.Repairs = append(result.Repairs, repaired)
		return nil
	}
	spend, atRisk := v.planPlaceholder(req.WriterMayWake)
	work := v.localMend
	work[f.shared] = v.mend
	for d, files := range work {
		for _, file := range files {
			if file == spend.original {
				continue
			}
			if err := apply(d, replacement{
				segment: file.Segment, original: file, reason: file.tail.detail,
				parts:  []part{{d, file.Name, 0, file.offset}},
				accept: func(got *verified) bool { return got.position == file.position && got.tail.kind == TailClean },
			}); err != nil {
				return err
			}
		}
	}
	if !atRisk {
		return nil
	}
	return apply(f.shared, spend)
}

// Confirm checks, after transitionToActive, that the NameNode continued the shared log
// right after end, which Prepare returned. A *Problem means that it has forked.
func (f *Follower) Confirm(end End) error {
	// A listing made during a roll may lack a file, and a refusal gets the NameNode killed.
	// So it takes two in a row, of a directory that did not change meanwhile.
	refusals := 0
	for range maxLooks + 1 {
		f.shared.settled = false
		err := f.confirmOnce(end)
		if !isCode(err, CodeNotReplayed) && !vanished(err) {
			return noVerdict(err)
		}
		changed, statErr := f.shared.stat()
		if statErr != nil {
			return noVerdict(statErr)
		}
		if refusals++; changed || vanished(err) {
			refusals = 0
		}
		if refusals == 2 {
			return err
		}
	}
	return fmt.Errorf("%s keeps changing, so the replay cannot be confirmed yet", f.shared.current)
}

// noVerdict keeps a directory that cannot be found from passing for a bad replay.
func noVerdict(err error) error {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return errors.New(problem.Error())
	}
	return err
}

func (f *Follower) confirmOnce(end End) error {
	d, last := f.shared, end.LastTxID
	if err := d.refresh(last - 1); err != nil { // This host made the changes, so its cache has them.
		return err
	}
	var recovered, started Segment
	for _, s := range d.segments {
		if s.FirstTxID > last {
			started = s
			break
		}
		// An old writer can create a namesake of a segment after its recovery. That says nothing about the replay.
		if s.InProgress && slices.ContainsFunc(d.segments, func(twin Segment) bool { return !twin.InProgress && twin.FirstTxID == s.FirstTxID }) {
			continue
		}
		if s.InProgress || s.LastTxID >= recovered.LastTxID && !recovered.InProgress {
			recovered = s
		}
	}
	refuse := func(format string, args ...any) error {
		return &Problem{
			Code: CodeNotReplayed, File: d.current, FirstTxID: last + 1, LastTxID: last + 1,
			Detail: fmt.Sprintf("the log was verified up to txid %d, but ", last) + fmt.Sprintf(format, args...),
			Remedy: "stop this NameNode before it acknowledges more writes, then run `haadmin edits verify` on the shared and its local directory",
		}
	}
	known := end.Segment != 0
	switch {
	case recovered.InProgress:
		return refuse("the NameNode has %s in progress", recovered.Name)
	case started.Name == "":
		return refuse("the NameNode started no segment after it")
	case known && recovered.FirstTxID != end.Segment:
		return refuse("the NameNode did not replay all of the segment that begins at %d", end.Segment)
	case started.FirstTxID > last+1 && (!known || recovered.LastTxID != started.FirstTxID-1):
		return refuse("the NameNode started %s", started.Name)
	}
	if started.FirstTxID > last+1 { // Only a late write by the old active can have added to its segment.
		if v, err := d.verify(recovered, deciding); err != nil {
			return err
		} else if v.tail.kind != TailClean {
			return refuse("%s does not hold the txids that its name adds", recovered.Name)
		}
	}
	if written, err := d.hasRecords(started); err != nil || written {
		return err
	}
	return refuse("the NameNode wrote nothing to %s", started.Name)
}

func (d *directory) hasRecords(s Segment) (bool, error) {
	file, err := d.open(s.Name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	p := startOf(s.FirstTxID)
	err = d.scanner.scan(file, &p, through(s.FirstTxID))
	return p.next > s.FirstTxID, err
}
