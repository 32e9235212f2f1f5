package failover

// facts is what a Machine knows. It holds neither the role nor the decision, so
// neither an event nor a method of facts can change a role or start an action.
type facts struct {
	cfg     Config
	started Instant
	now     Instant
	news    news

	zk       zooKeeper
	beat     heartbeat
	disk     sharedDir
	nn       nameNode
	guard    guardLink
	writer   writerCheck
	peers    []*peer
	fencers  []Fence // Those that have yet to report back. They may outlive their term.
	fitness  Fitness
	policy   PolicySeen
	requests requests
	errands  errands
	shutdown shutdown
}

// news is what this Step's event brought that calls for a decision. It lasts for one Step.
type news struct {
	inherited *GuardInherited
	takeOver  *TakeOver

	commit         commitAnswer
	slotsRead      bool // The sync that disk describes has succeeded.
	guardDisarmed  bool
	nameNodeExited bool

	promotionRefused *Transitioned
	peerDemoted      *PeerDemoted
	peerFenced       *PeerFenced
	editsPrepared    *EditsPrepared
	replayConfirmed  *ReplayConfirmed
}

func newFacts(cfg Config, now Instant) facts {
	f := facts{cfg: cfg, started: now, now: now}
	f.fitness.GatePending = Because(CodeUnchecked, "the promotion checks have not finished their first run")
	f.disk.others = map[string]slotSighting{}
	for _, p := range cfg.Peers {
		f.peers = append(f.peers, &peer{Peer: p})
	}
	return f
}

func (Tick) record(*facts)           {}
func (e Fitness) record(f *facts)    { f.fitness = e }
func (e PolicySeen) record(f *facts) { f.policy = e }

// pacing keeps one call in flight, with a pause after each that failed.
type pacing struct {
	busy    bool
	retryAt Instant
}
