package sharededits

import (
	"maps"
	"slices"
	"time"
)

const (
	// auditStep is how much one Poll reads again.
	auditStep = 256 << 10
	// auditRest separates two passes, so that a short log is not read without pause.
	auditRest = 5 * time.Second
)

// audit reads verified segments again, a step at a time, to find damage that came later.
type audit struct {
	file     *verified
	at       progress
	resumeAt time.Time
}

// step forgets a segment that no longer reads as it did. The next look then scans it afresh.
func (a *audit) step(d *directory, files []*verified) {
	if len(files) == 0 || time.Now().Before(a.resumeAt) {
		return
	}
	i := slices.Index(files, a.file)
	if i < 0 {
		i, a.file, a.at = 0, files[0], startOf(files[0].FirstTxID)
	}
	v := a.file
	done, same := a.read(d)
	if !same {
		maps.DeleteFunc(d.verified, func(_ fileKey, known *verified) bool { return known == v })
	}
	switch {
	case !done:
	case i+1 < len(files):
		a.file, a.at = files[i+1], startOf(files[i+1].FirstTxID)
	default:
		a.file, a.resumeAt = nil, time.Now().Add(auditRest)
	}
}

func (a *audit) read(d *directory) (done, same bool) {
	v := a.file
	if v.empty() {
		return true, true
	}
	file, err := d.open(v.Name)
	if vanished(err) {
		return false, true // Just finalized: go on under its new name.
	} else if err != nil {
		return true, false // The fresh scan will report it.
	}
	defer file.Close()
	limit := bound{v.lastTxID(), a.at.offset + auditStep}
	if err := d.scanner.scan(file, &a.at, limit); err != nil {
		return true, false
	}
	if a.at.next < v.next && a.at.offset >= limit.offset {
		return false, true
	}
	return true, a.at.position == v.position
}
