package failover

// The children of <parent-znode>/<nameservice>. The first two are Apache's.
const (
	LockZnode    = "ActiveStandbyElectorLock"
	CrumbZnode   = "ActiveBreadCrumb"
	TermZnode    = "zkfc-term"
	MemberPrefix = "zkfc-member-" // Followed by the NameNode's id.
)

// Stat is the part of a znode's metadata that decisions rest on.
type Stat struct {
	Version             int32
	Czxid, Mzxid, Ctime int64
	Owner               int64 // The session, if ephemeral.
}

// sameZnode tells a znode from one re-created under its name, where versions start again.
func (s Stat) sameZnode(other Stat) bool { return s.Czxid == other.Czxid && s.Ctime == other.Ctime }

// Znode is a decoded znode.
type Znode[T any] struct {
	Stat
	Value T
}

// NodeInfo is the content of the lock and of the breadcrumb.
type NodeInfo struct {
	Node string // Empty if the bytes name no configured NameNode.
	// Problem explains bytes that do not match the configuration, such as an old address.
	Problem string
}

// View is what ZooKeeper held a moment ago. It may lag, even behind our own
// commits, so every write that depends on it is a compare-and-set.
type View struct {
	Lock    *Znode[NodeInfo]
	Crumb   *Znode[NodeInfo]
	Term    *Znode[TermRecord]
	Members map[string]Znode[Member]
}

// record returns the term record with CrumbZxid spelt out, ready to be carried forward.
func (v View) record() TermRecord {
	if v.Term == nil {
		return TermRecord{}
	}
	record := v.Term.Value
	if record.CrumbEpoch != 0 && record.CrumbZxid == 0 {
		record.CrumbZxid = v.Term.Mzxid
	}
	return record
}

// OpKind is one of ZooKeeper's four operations in a multi.
type OpKind int

// The kinds of Op.
const (
	Create OpKind = iota
	Set
	Delete
	Check
)

// Op is one step of a Commit. The lock and the breadcrumb always get this node's
// ActiveNodeInfo as their data; the lock and members are ephemeral.
type Op struct {
	Kind    OpKind
	Znode   string
	Version int32
	Term    *TermRecord
	Member  *Member
}

// overwrite sets a znode at the version seen, creating it if none was seen. It ends
// in a Set either way, because only a Set returns a Stat.
func overwrite[T any](seen *Znode[T], op Op) []Op {
	set := op
	set.Kind = Set
	if seen == nil {
		op.Kind = Create
		return []Op{op, set}
	}
	set.Version = seen.Version
	return []Op{set}
}
