package sharededits

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// RepairOptions says where Repair finds good copies and what it may touch.
type RepairOptions struct {
	From []string // NameNodes' local edits directories, or copies of them.
	// WriterStopped is the operator's word that no NameNode is active. Without it the end
	// of the log is left alone, since an idle writer on another host cannot be seen.
	WriterStopped bool
	Settle        time.Duration // How long to watch the end of the log before touching it.
}

// RepairReport is what Repair did, and how the directory verifies afterwards.
type RepairReport struct {
	Repairs []Repaired `json:"repairs"`
	Skipped []string   `json:"skipped"` // Why each copy that was tried was not used.
	Report
}

// Repair restores damaged and missing segments of dir from good copies. It only ever
// adds edits, and keeps each file that it replaces in OriginalsDir.
func Repair(dir string, opts RepairOptions) (RepairReport, error) {
	r := repairer{opts: opts, result: RepairReport{Repairs: []Repaired{}, Skipped: []string{}}}
	target, id, err := openOffline(dir, newScanner())
	if err != nil {
		return r.result, err
	}
	r.target = target
	for _, from := range opts.From {
		source, _, err := openOffline(from, target.scanner)
		if err == nil {
			err = source.checkIdentity(id)
		}
		if err != nil {
			return r.result, err
		}
		r.sources = append(r.sources, source)
	}
	for {
		files, result, err := target.verifyAll()
		if err != nil {
			return r.result, err
		}
		r.result.Report = target.report(id, files, result)
		if repaired, err := r.repairOne(files, result); err != nil || !repaired {
			return r.result, err
		}
	}
}

type repairer struct {
	opts    RepairOptions
	target  *directory
	sources []*directory
	result  RepairReport
}

// repairOne makes the first repair that it can. Each adds intact records, so they come to an end.
func (r *repairer) repairOne(files []*verified, result verdict) (bool, error) {
	for _, v := range files {
		atEnd := v.InProgress && v.Segment == r.target.newest()
		if v.tail.kind != TailClean || atEnd {
			if done, err := r.tryCopies(v.FirstTxID, func(c goodCopy) (bool, error) { return r.restore(v, c, files) }); done || err != nil {
				return done, err
			}
		}
	}
	for _, p := range result.problems {
		if p.Code == CodeGap && p.FirstTxID < r.target.newest().FirstTxID {
			if done, err := r.tryCopies(p.FirstTxID, func(c goodCopy) (bool, error) { return r.add(c, p.LastTxID, files) }); done || err != nil {
				return done, err
			}
		}
	}
	if len(result.problems) > 0 && result.problems[0].FirstTxID <= result.last || result.last < r.target.newest().FirstTxID {
		return false, nil
	}
	return r.tryCopies(result.last+1, func(c goodCopy) (bool, error) { return r.add(c, math.MaxInt64, files) })
}

// goodCopy is a segment in a source directory, good as far as it is verified.
type goodCopy struct {
	dir *directory
	*verified
}

func (c goodCopy) path() string { return c.dir.path(c.Name) }

func (r *repairer) tryCopies(first int64, use func(goodCopy) (bool, error)) (bool, error) {
	for _, source := range r.sources {
		for _, segment := range source.segments {
			if segment.FirstTxID != first {
				continue
			}
			v, err := source.verify(segment, deciding)
			if err != nil {
				return false, err
			}
			if done, err := use(goodCopy{source, v}); done || err != nil {
				return done, err
			}
		}
	}
	return false, nil
}

func (r *repairer) skip(c goodCopy, reason string) (bool, error) {
	if text := c.path() + ": " + reason; !slices.Contains(r.result.Skipped, text) {
		r.result.Skipped = append(r.result.Skipped, text)
	}
	return false, nil
}

// restore lays the copy over the start of v. Copies match byte for byte, so whatever
// v holds beyond a shorter copy stays, and the result shows whether the two fit.
func (r *repairer) restore(v *verified, c goodCopy, files []*verified) (bool, error) {
	if c.next <= v.next {
		if v.tail.kind == TailDamaged {
			return r.skip(c, fmt.Sprintf("it has no intact txid %d either", v.next))
		}
		return false, nil
	}
	if same, err := c.dir.holds(c.verified, v.position); err != nil {
		return false, err
	} else if !same {
		return r.skip(c, "its edits differ from those in "+v.Name)
	}
	reason := v.tail.detail
	if v.tail.kind == TailClean {
		reason = fmt.Sprintf("it ended at txid %d", v.lastTxID())
	}
	return r.apply(c, files, v.InProgress, replacement{
		segment: v.Segment, original: v, reason: reason,
		parts:  []part{{c.dir, c.Name, 0, c.offset}, {r.target, v.Name, c.offset, v.stamp.size}},
		accept: func(got *verified) bool { return got.tail.kind != TailDamaged },
	})
}

// add fills a gap that ends at last, or continues the log, with a whole segment.
func (r *repairer) add(c goodCopy, last int64, files []*verified) (bool, error) {
	switch {
	case c.empty():
		return false, nil
	case c.tail.kind == TailDamaged:
		return r.skip(c, "it is damaged too: "+c.tail.detail)
	case c.lastTxID() > last:
		return r.skip(c, fmt.Sprintf("it goes past txid %d, where the gap ends", last))
	}
	atEnd := last == math.MaxInt64
	segment := Segment{FirstTxID: c.FirstTxID, InProgress: atEnd && c.InProgress}
	if !segment.InProgress {
		segment.LastTxID = c.lastTxID()
	}
	segment.Name = segmentName(segment.FirstTxID, segment.LastTxID, segment.InProgress)
	return r.apply(c, files, atEnd, replacement{
		segment: segment, reason: "it was missing", parts: []part{{c.dir, c.Name, 0, c.offset}},
		accept: func(got *verified) bool { return got.position == c.position },
	})
}

func (r *repairer) apply(c goodCopy, files []*verified, mayBeWritten bool, plan replacement) (bool, error) {
	plan.label = "offline"
	plan.allowed = func() error {
		if mayBeWritten {
			return r.target.checkQuiet(files, 0)
		}
		return nil
	}
	if mayBeWritten {
		if !r.opts.WriterStopped {
			return r.skip(c, "a NameNode may be writing "+plan.segment.Name+"; make sure that none is active, then add --writer-stopped")
		}
		if err := errors.Join(r.target.checkNoLocalWriter(), r.target.checkQuiet(files, r.opts.Settle)); err != nil {
			return false, err
		}
	}
	repaired, err := r.target.replace(plan)
	if errors.Is(err, errRejected) {
		return r.skip(c, "it does not cover all of the damage in "+plan.segment.Name)
	} else if err != nil {
		return false, err
	}
	repaired.Source = c.path()
	r.result.Repairs = append(r.result.Repairs, repaired)
	return true, nil
}

// checkNoLocalWriter finds a NameNode on this host, however idle, if we may see its files.
func (d *directory) checkNoLocalWriter() error {
	current, err := realPath(d.current)
	if err != nil {
		return err
	}
	processes, err := os.ReadDir("/proc")
	if err != nil {
		return err
	}
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		open, _ := openSegments(pid, current) // Gone, or another user's.
		for _, segment := range open {
			if segment.readable && segment.name == d.newest().Name {
				p := stillWriting(filepath.Join(d.current, segment.name))
				p.Detail, p.Remedy = fmt.Sprintf("process %d has it open for writing", pid), "stop that process first"
				return p
			}
		}
	}
	return nil
}
