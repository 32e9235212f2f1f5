package simulation

import "zkfc/failover"

// journal is the shared edit log, and the place where the safety promises are checked.
// A file journal takes any writer's word; JournalNodes refuse all but the last to recover.
type journal struct {
	file      bool
	lastTxid  int64    // The last that was acknowledged.
	writer    *process // Whose segment is open and the newest.
	recoverer *process
	torn      bool // The last flush needs a repair before a NameNode reads it.
	damaged   bool
	nfs3      bool // There a writer that may wake is cut off, which is a repair too.
}

// writing reports that the NameNode could acknowledge a write now. A hung mount
// is no excuse, since it may come back at any moment.
func (p *process) writing() bool { return p.role == failover.Active && !p.dead && !p.stopped() }

// acknowledge is a client's write. Clients are taken to write whenever they can,
// so it is called at every point where that could begin to matter.
func (p *process) acknowledge() {
	j := &p.w.journal
	switch {
	case !p.writing():
	case !j.file && j.recoverer != p:
		p.exit()
	case p.superseded:
		p.w.violate(true, "%s acknowledges a write after another NameNode has recovered the log", p.n.id)
	case p.txid != j.lastTxid:
		p.w.violate(true, "%s goes on from txid %d, and %d was acknowledged", p.n.id, p.txid, j.lastTxid)
	default:
		p.txid++
		j.lastTxid++
	}
}

// recoverJournal finalizes the open segment and replays the log.
func (p *process) recoverJournal() {
	j := &p.w.journal
	p.w.log(p.n.id, "NAMENODE RECOVERS THE LOG")
	j.writer, j.recoverer, p.txid = nil, p, j.lastTxid
	for _, n := range p.w.nodes {
		other := n.process
		if other == p || other.role != failover.Active || !j.file {
			continue
		}
		other.superseded = true
		if other.writing() {
			p.w.violate(true, "two writers: %s recovers the log while %s is active", p.n.id, n.id)
		}
	}
}

func (p *process) openSegment() {
	j := &p.w.journal
	p.w.log(p.n.id, "NAMENODE ACTIVE")
	p.role, p.firstTxid = failover.Active, p.txid+1
	if p.acknowledge(); !p.dead {
		j.writer = p
	}
}

func (p *process) closeSegment() {
	p.w.log(p.n.id, "NAMENODE STANDBY")
	p.role, p.standbySince = failover.Standby, p.w.now
	if j := &p.w.journal; j.writer == p {
		j.writer = nil
	}
}

// active returns the node that serves, if exactly one NameNode is active and its controller agrees.
func (w *world) active() *node {
	var found *node
	for _, n := range w.nodes {
		if p := n.process; p.writing() {
			if found != nil {
				return nil
			}
			found = n
		}
	}
	if found == nil || w.journal.writer != found.process {
		return nil
	}
	if !found.apache && (!found.daemon.running() || !found.daemon.machine.Status().Serving) {
		return nil
	}
	return found
}
