package codes

import "log/slog"

const (
	info   = slog.LevelInfo
	warn   = slog.LevelWarn
	severe = slog.LevelError
)

const (
	doing    section = "What a controller is doing"
	unready  section = "Why a node cannot be promoted"
	surveyed section = "What haadmin adds"
	givenUp  section = "Why a takeover was given up"
	events   section = "Events in the log"
	editLog  section = "Problems of the edit log"
	checks   section = "Results of the DNS and clock checks"
)

// What a controller is doing.
var (
	Serving = doing.define("serving", info,
		"Its NameNode is the active.",
		"Nothing.", "")
	StandingBy = doing.define("standing-by", info,
		"Another node holds the lock.",
		"Nothing.", "")
	Starting = doing.define("starting", info,
		"It has not yet heard from its NameNode, its peers or ZooKeeper.",
		"If it lasts, see whether the NameNode is still loading, or a second controller runs for this node.", "")
	Incumbent = doing.define("incumbent-first", info,
		"The lock is free, but the last active may still serve, and may take it back.",
		"Wait one lease.", "")
	BetterStandby = doing.define("better-standby", info,
		"It lets a standby that is better placed go first.",
		"Wait. It bids if that one does not.", "")
	TakingOver = doing.define("taking-over", info,
		"It is bidding for the lock, or checking the edit log.",
		"Wait.", "")
	AwaitingProof = doing.define("awaiting-proof", info,
		"It is making sure that the old active can write no more.",
		"Wait: for the lease, or for the fencing methods.", "")
	Promoting = doing.define("promoting", info,
		"Its NameNode is replaying edits and becoming active.",
		"Wait.", "")
	SteppingDown = doing.define("stepping-down", info,
		"It is demoting its NameNode, or killing one that cannot step down.",
		"Start the NameNode again if it was killed.", "")
	Stopping = doing.define("stopping", info,
		"The controller was told to stop.",
		"Nothing.", "")
	Paused = doing.define("paused", warn,
		"It would act, but failover is paused.",
		"`haadmin resume`", "")
	NoSuccessor = doing.define("no-successor", warn,
		"The active is faulty, but no standby could do better.",
		"Mend a standby, or the fault that they share.", "")
	Damped = doing.define("damped", warn,
		"The active is slow, and so was the last, within `ha.failover.damping`.",
		"Find the load. `haadmin failover` moves the role regardless.", "")
	Suspended = doing.define("suspended", warn,
		"The lease ran out.",
		"", "ZkfcSuspended")
	NoTerm = doing.define("active-without-term", warn,
		"Its NameNode is active, but it does not hold the lock. Usual for a moment after an upgrade.",
		"Nothing, unless it lasts.", "ZkfcZooKeeperLost")
)

// Why a node cannot be promoted.
var (
	NameNodeDown = unready.define("namenode-down", warn,
		"The NameNode is not running, or does not answer.",
		"", "ZkfcNameNodeDown")
	NameNodeUnhealthy = unready.define("namenode-unhealthy", warn,
		"It fails its health check, or the controller cannot log in to it. As a cause: the active did so for a while.",
		"", "ZkfcNameNodeDown")
	Observer = unready.define("observer", info,
		"It is an observer.",
		"`haadmin -transitionToStandby --forcemanual NODE`, if you need it.", "")
	NeverPromote = unready.define("never-promote", info,
		"`ha.failover.never-promote` is set.",
		"Unset it and restart the controller, if you need the node.", "")
	Drained = unready.define("drained", info,
		"An operator drained it.",
		"`haadmin resume NODE`", "")
	Ceded = unready.define("ceded", info,
		"It was asked to stay out of the election during a planned failover.",
		"Wait.", "")
	BeingFenced = unready.define("being-fenced", warn,
		"A peer's fencing methods are still running against it.",
		"Wait: `ha.fencing.timeout` bounds each.", "")
	ZooKeeperLost = unready.define("zookeeper-lost", warn,
		"Its heartbeats do not commit.",
		"", "ZkfcZooKeeperLost")
	SharedDirLost = unready.define("shared-dir-unreachable", warn,
		"The shared directory hangs or gives errors.",
		"", "ZkfcSharedEditsUnreachable")
	Unchecked = unready.define("not-yet-checked", info,
		"A check has no result yet.",
		"If it lasts, the sentence names what does not answer: DNS, or the NameNode's RPC or web server.", "")
	DNS = unready.define("dns", warn,
		"The DNS check fails.",
		"", "ZkfcDNSFailing")
	Clock = unready.define("clock", warn,
		"The clock check fails.",
		"", "ZkfcClockSkewed")
	EditsDamaged = unready.define("edits-damaged", warn,
		"The shared log has a gap or damage.",
		"", "ZkfcSharedEditsDamaged")
	EditsGrowing = unready.define("edits-still-growing", warn,
		"Something is still writing the shared log.",
		"", "ZkfcSharedEditsDamaged")
	EditsDropped = unready.define("shared-dir-dropped", warn,
		"The NameNode has stopped using the shared directory.",
		"", "ZkfcSharedEditsDropped")
	EditsDiverged = unready.define("edits-diverged", warn,
		"Its own edits go past or against the shared log.",
		"", "ZkfcSharedEditsDropped")
)

// What haadmin adds.
var (
	NoController = surveyed.define("no-controller", warn,
		"Its controller does not answer.",
		"", "ZkfcControllerDown")
	NotStandby = surveyed.define("not-standby", warn,
		"Its NameNode is still starting.",
		"Wait.", "")
	LockStuck = surveyed.define("lock-stuck", warn,
		"Its namesystem lock is stuck.",
		"", "ZkfcStandbyLockStuck")
	SafeMode = surveyed.define("safe-mode", warn,
		"It is in safe mode, and would refuse writes.",
		"", "ZkfcNoStandbyReady")
	FewerDataNodes = surveyed.define("fewer-datanodes", warn,
		"It hears from under 90% of the active's DataNodes.",
		"See that the DataNodes are configured with it, and reach it.", "")
	FewerBlocks = surveyed.define("fewer-blocks", warn,
		"It knows under 90% of the active's blocks.",
		"Let it catch up.", "ZkfcReplayBacklog")
)

// Why a takeover was given up.
var (
	Outbid = givenUp.define("outbid", warn,
		"Another controller bid at the same time.",
		"Nothing.", "")
	NoProof = givenUp.define("no-proof", warn,
		"Nothing shows that the old active has stopped writing.",
		"Start the old active's controller if its host is up. Otherwise make sure that its NameNode is stopped or its host powered off, then run `haadmin failover --assume-fenced NODE`.", "")
	EditsNotFenced = givenUp.define("edits-not-fenced", warn,
		"On NFSv3 the old active's open segment could not be replaced with a copy. If that host is only paused, it could still write.",
		"Remove the cause that the message names. Or power the old active's host off, then run `haadmin failover --assume-fenced NODE`.", "")
	BadBreadcrumb = givenUp.define("bad-breadcrumb", warn,
		"ZooKeeper's record of the last active is empty, or names no configured node.",
		"Run `haadmin repair-breadcrumb`. It refuses while any NameNode is or may be active.", "")
	SlotUnreadable = givenUp.define("slot-unreadable", warn,
		"A node's lease record in the shared directory cannot be read.",
		"Start the named node's controller, which rewrites the record. If that host is gone, power it off, then run `haadmin failover --assume-fenced NODE`.", "")
	PromotionFailed = givenUp.define("promotion-failed", warn,
		"The NameNode refused to become active, or exited in the attempt. Also the cause of the next takeover.",
		"Read that NameNode's log from the time in `haadmin history`, fix the cause, and start it again if it exited.", "")
	ReplayShort = givenUp.define("replay-incomplete", warn,
		"The promoted NameNode did not continue from the end of the verified log, and was killed.",
		"Check that every host mounts the same export and that `haadmin edits verify SHARED_DIR` passes, then start it.", "")
)

// Events in the log.
var (
	CatchingUp = events.define("catching-up", info,
		"Before a planned failover, the standby is given time to load its backlog. The active still serves.",
		"Wait.", "")
	Rolled = events.define("rolled", info,
		"The controller rolled the active's edit log, because its own NameNode was `ha.edits.roll-backlog` behind.",
		"Nothing.", "")
	PolicyChanged = events.define("policy-changed", info,
		"An operator paused, drained or resumed.",
		"Nothing.", "")
	Formatted = events.define("formatted", info,
		"`zkfc -formatZK` made the nameservice's znode.",
		"Nothing.", "")
	BreadcrumbRepaired = events.define("breadcrumb-repaired", warn,
		"`haadmin repair-breadcrumb` removed an unusable record of the last active.",
		"Nothing.", "")
	EditsRepaired = events.define("edits-repaired", warn,
		"Before a promotion, the controller tidied what the last active left half written.",
		"Nothing.", "")
	EditsFenced = events.define("edits-fenced", info,
		"Before a promotion on NFSv3, the controller replaced the last segment, so that its old writer can write to it no more.",
		"Nothing.", "")
	FenceFailed = events.define("fence-failed", warn,
		"No method of `dfs.ha.fencing.methods` succeeded. The takeover goes on if it has another proof.",
		"Read the error, and try the methods with `haadmin doctor`.", "")
	ZooKeeperWiped = events.define("zookeeper-wiped", warn,
		"The nameservice's znode vanished, and the controller makes it again.",
		"Find out who deleted it. See in `haadmin status` that a pause or drain that you need is still in force.", "")
	Unguarded = events.define("unguarded", warn,
		"The controller can neither suspend nor kill its NameNode.",
		"", "ZkfcUnguarded")
	DaemonRestarted = events.define("daemon-restarted", warn,
		"The daemon crashed or hung, and the guard started another.",
		"Nothing, unless it repeats.", "ZkfcControllerRestarting")
	GuardLost = events.define("guard-lost", warn,
		"The guard's process ended. The controller exits as soon as a standby can take over.",
		"Find out what ended it, and start the controller again once it has exited.", "")
	StraySigcont = events.define("stray-sigcont", severe,
		"Something continued a suspended NameNode, so the guard killed it.",
		"Find out what sent SIGCONT, then start the NameNode again.", "")
	SettingsKept = events.define("settings-kept", warn,
		"A restarted daemon runs on the settings that the controller started with, and the files have changed since.",
		"To use the files, run `zkfc check` and restart the controller.", "")
	SettingsNotKept = events.define("settings-not-kept", warn,
		"The settings could not be kept in memory, so a restarted daemon reads them from disk.",
		"Keep the files valid: run `zkfc check` after each edit.", "")
)

// Problems of the edit log.
var (
	LogUnformatted = editLog.define("edits_unformatted", severe,
		"The directory has no `current/VERSION`. Most likely it is not mounted.",
		"", "ZkfcSharedEditsUnreachable")
	LogWrongCluster = editLog.define("edits_wrong_cluster", severe,
		"The directory belongs to another cluster.",
		"Mount the right export, or correct `dfs.namenode.shared.edits.dir`.", "")
	LogNewerLayout = editLog.define("edits_newer_layout", severe,
		"A newer Hadoop than this NameNode's wrote the log.",
		"Upgrade this NameNode.", "")
	LogDamaged = editLog.define("edits_damaged", severe,
		"Edits that may have been acknowledged cannot be read.",
		"", "ZkfcSharedEditsDamaged")
	LogGap = editLog.define("edits_gap", severe,
		"No segment holds some txids.",
		"", "ZkfcSharedEditsDamaged")
	LogNotFenced = editLog.define("edits_not_fenced", severe,
		"The old active's open segment could not be replaced: the disk is full, the copy is too slow, or the file has another link or a reader.",
		"Do as for `edits-not-fenced`.", "")
	LogSetAside = editLog.define("edits_set_aside", severe,
		"A file that a NameNode set aside continues the log.",
		"", "ZkfcSharedEditsDamaged")
	LogOverlap = editLog.define("edits_overlap", severe,
		"Two segments claim the same txids.",
		"", "ZkfcSharedEditsDamaged")
	LogStillWriting = editLog.define("edits_still_writing", severe,
		"A NameNode that was taken for stopped is writing the log.",
		"Find and stop that NameNode.", "ZkfcSharedEditsDamaged")
	LogNameNodeAhead = editLog.define("edits_namenode_ahead", severe,
		"The NameNode has applied more edits than the log holds.",
		"", "ZkfcSharedEditsDropped")
	LogLocalDiverged = editLog.define("edits_local_diverged", severe,
		"The NameNode's own edits go past or against the shared log.",
		"", "ZkfcSharedEditsDropped")
	LogLocalDamaged = editLog.define("edits_local_damaged", severe,
		"The NameNode would fail to recover a segment in its own edits directory.",
		"", "ZkfcSharedEditsDropped")
	LogNotReplayed = editLog.define("edits_not_replayed", severe,
		"The promoted NameNode did not continue the verified log.",
		"Check that every host mounts the same export.", "")
)

// Results of the DNS and clock checks.
var (
	ChecksOK = checks.define("checks_ok", info,
		"Every check passes.",
		"Nothing.", "")
	DNSOK = checks.define("dns_ok", info,
		"The names resolve.",
		"Nothing.", "")
	DNSUnconfirmed = checks.define("dns_unconfirmed", warn,
		"No DNS server has answered yet.",
		"If it lasts, check `ha.dns.servers` or `resolv.conf`.", "")
	DNSMissing = checks.define("dns_name_missing", warn,
		"This node's name does not exist.",
		"", "ZkfcDNSFailing")
	DNSElsewhere = checks.define("dns_wrong_host", warn,
		"This node's name leads to another host.",
		"", "ZkfcDNSFailing")
	DNSReverse = checks.define("dns_reverse", warn,
		"This node's address has no matching reverse record.",
		"", "ZkfcDNSFailing")
	DNSQuorum = checks.define("dns_journal", warn,
		"Too few JournalNodes' names resolve.",
		"", "ZkfcDNSFailing")
	ClockOK = checks.define("clock_ok", info,
		"A majority of NTP servers agrees with this host.",
		"Nothing.", "")
	ClockHoldover = checks.define("clock_holdover", info,
		"No majority of NTP servers answers, but their last answers still hold.",
		"", "ZkfcCheckDegraded")
	ClockZooKeeper = checks.define("clock_zookeeper", info,
		"NTP cannot say, and ZooKeeper's clock agrees with this host.",
		"Nothing.", "")
	ClockSkewed = checks.define("clock_skewed", warn,
		"The clock is off by more than `ha.ntp.max-skew`.",
		"", "ZkfcClockSkewed")
	ClockUnconfirmed = checks.define("clock_unconfirmed", warn,
		"Neither NTP nor ZooKeeper can say yet.",
		"If it lasts, check `ha.ntp.servers`.", "")
)
