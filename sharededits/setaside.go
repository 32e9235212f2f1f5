package sharededits

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// asideSuffixes are what a NameNode adds to the name of an open segment that it takes for
// useless. If that rename lands late, it can hit a successor's segment of the same name.
// ".trash" is not among them: a rollback drops those edits on purpose.
var asideSuffixes = []string{".empty", ".corrupt", ".stale"}

// parseSetAside describes a file that a NameNode has set aside. Name is its present name.
func parseSetAside(name string) (Segment, bool) {
	suffix := filepath.Ext(name)
	if !slices.Contains(asideSuffixes, suffix) {
		return Segment{}, false
	}
	segment, ok := parseSegment(strings.TrimSuffix(name, suffix))
	segment.Name = name
	return segment, ok && segment.InProgress
}

// checkSetAside puts first among the problems a set-aside file whose edits continue the log.
func (d *directory) checkSetAside(files []*verified, result *verdict) error {
	for _, aside := range d.setAside {
		if aside.FirstTxID < d.newest().FirstTxID {
			continue // The log has gone on. If it did so without this file, that shows as a gap.
		}
		namesake := &verified{progress: startOf(aside.FirstTxID)}
		if aside.FirstTxID <= result.last {
			// Finalized and applied, it is not among the files; then the txids alone decide.
			if i := slices.IndexFunc(files, func(v *verified) bool { return v.Segment == d.newest() }); i >= 0 {
				namesake = files[i]
			}
		}
		continues, err := d.continuesLog(aside, namesake, result.last)
		if err != nil {
			return err
		}
		if continues {
			result.problems = slices.Insert(result.problems, 0, d.setAsideProblem(aside, result.last))
			return nil
		}
	}
	return nil
}

// continuesLog reports whether aside holds all that its namesake in the log does, and an edit after last.
func (d *directory) continuesLog(aside Segment, namesake *verified, last int64) (bool, error) {
	file, err := d.open(aside.Name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	p := startOf(aside.FirstTxID)
	p.offset = headerSize // A bad header does not make the records worthless.
	if err := d.scanner.scan(file, &p, through(namesake.lastTxID())); err != nil {
		return false, err
	}
	if p.digest != namesake.digest {
		return false, nil // Another history, which nothing can join to this one.
	}
	// A segment's first record is no edit.
	wanted := max(last, aside.FirstTxID) + 1
	if err := d.scanner.scan(file, &p, through(wanted)); err != nil || p.lastTxID() >= wanted {
		return err == nil, err
	}
	behindDamage, err := d.scanner.inspectTail(file, p.position)
	return behindDamage.highest >= wanted, err
}

func (d *directory) setAsideProblem(aside Segment, last int64) *Problem {
	command := fmt.Sprintf("mv %s %s", shellWord(d.path(aside.Name)), shellWord(d.path(segmentName(aside.FirstTxID, 0, true))))
	if shorter := d.newest(); shorter.FirstTxID == aside.FirstTxID && !shorter.InProgress {
		command = fmt.Sprintf("mv %s %s && %s", shellWord(d.path(shorter.Name)), shellWord(d.root), command)
	}
	return &Problem{
		Code: CodeSetAside, File: d.path(aside.Name), FirstTxID: last + 1, LastTxID: last + 1,
		Detail: fmt.Sprintf("a NameNode set this file aside, but it holds edits after txid %d, where the log ends", last),
		Remedy: "give it its name back with `" + command + "`",
	}
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
