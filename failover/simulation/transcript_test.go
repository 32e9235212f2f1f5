package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"zkfc/failover"
)

// TestTranscripts plays the scripts in failover/testdata, whose README explains them.
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "../testdata", func(t *testing.T, path string) {
		if !strings.HasSuffix(path, ".txt") {
			return
		}
		s := &transcript{t: t, last: map[string]string{}}
		datadriven.RunTest(t, path, s.play)
	})
}

// warmUp is how long a cluster has run when its transcript's clock shows zero.
const warmUp = 30 * time.Second

// transcript is the script of one file.
type transcript struct {
	*cluster
	t     *testing.T
	lines []string
	last  map[string]string // The latest of each kind of routine message.
	holds []*hold
	// verbose shows routine messages even when they repeat.
	verbose bool
}

// hold keeps back a node's messages whose description starts with prefix.
type hold struct {
	node    *node
	prefix  string
	waiting []held
}

type held struct {
	message any
	deliver func()
}

func (s *transcript) play(t *testing.T, d *datadriven.TestData) string {
	s.t, s.lines, s.verbose = t, nil, d.HasArg("verbose")
	switch d.Cmd {
	case "cluster":
		s.build(d)
		return s.summary()
	case "status":
		return s.summary()
	case "run":
		for line := range strings.Lines(d.Input) {
			s.command(strings.Fields(line))
		}
		s.wait(0)
		return s.output(d)
	}
	d.Fatalf(t, "unknown directive %q", d.Cmd)
	return ""
}

// build starts a cluster with the product's default timeouts, and lets nn1 become active.
func (s *transcript) build(d *datadriven.TestData) {
	nodes, journal := 2, "file"
	d.MaybeScanArgs(s.t, "nodes", &nodes)
	d.MaybeScanArgs(s.t, "journal", &journal)
	setups := make([]setup, nodes)
	for i := range setups {
		// An option holds for the nodes that it names, or for all if it names none.
		has := func(option string) bool {
			arg, found := d.Arg(option)
			return found && (len(arg.Vals) == 0 || slices.Contains(arg.Vals, fmt.Sprint("nn", i+1)))
		}
		setups[i] = setup{
			config: failover.Config{Lease: 10 * time.Second, StallTimeout: 4 * time.Second, GracefulTimeout: 5 * time.Second,
				HealthInterval: time.Second, Damping: 5 * time.Minute, WaitForMethods: has("wait-for-methods")},
			unguarded: has("unguarded") || has("hidden"), hidden: has("hidden"), apache: has("apache"), realFencer: has("fencer"),
			fencerLies: has("lying"),
			rpcTimeout: 45 * time.Second, sessionTimeout: 20 * time.Second, transitionTime: 20 * ms, restartDelay: forever,
		}
		if has("roll-backlog") {
			setups[i].config.RollBacklog = 100_000
		}
		if has("long-lease") {
			setups[i].config.Lease *= 2
		}
	}
	s.cluster = &cluster{world: newWorld(1, nil), t: s.t}
	s.script, s.storm.end = s, forever
	if d.HasArg("load") {
		s.load = load{rate: 10_000, replayRate: 200_000, tailPeriod: 20 * time.Second}
	}
	s.install(journal == "file", setups)
	for _, n := range s.nodes {
		n.startNameNode()
	}
	if s.nodes[0].apache {
		s.apacheTakesLock(s.nodes[0])
	}
	s.wait(500 * ms)
	for _, n := range s.nodes {
		n.startService()
		s.wait(time.Second)
	}
	s.wait(warmUp - s.now)
}

func (s *transcript) summary() string {
	var text strings.Builder
	for _, n := range s.nodes {
		state, says := string(n.process.role), "no zkfc runs"
		if n.process.dead {
			state = "gone"
		} else if n.process.stopped() {
			state += ", stopped"
		}
		if n.daemon != nil && !n.daemon.dead {
			says = n.daemon.reason.Sentence
		}
		fmt.Fprintf(&text, "%s (%s): %s\n", n.id, state, says)
	}
	return text.String()
}

// output keeps the lines of the nodes that node= names, which have a word that only= names.
func (s *transcript) output(d *datadriven.TestData) string {
	matches := func(line, option string, part func(string) string) bool {
		arg, found := d.Arg(option)
		return !found || slices.ContainsFunc(arg.Vals, func(word string) bool { return strings.Contains(part(line), word) })
	}
	var text strings.Builder
	for _, line := range s.lines {
		who := func(line string) string { return strings.Fields(line)[1] }
		if !d.HasArg("quiet") && matches(line, "node", who) && matches(line, "only", strings.TrimSpace) {
			text.WriteString(line + "\n")
		}
	}
	return text.String()
}

// nodeFaults take a node and a length of time, which is for ever if the script gives none.
var nodeFaults = map[string]func(*node, time.Duration){
	"crash":           func(n *node, _ time.Duration) { n.process.exit() },
	"start-namenode":  func(n *node, _ time.Duration) { n.startNameNode() },
	"start-service":   func(n *node, _ time.Duration) { n.startService() },
	"freeze":          func(n *node, length time.Duration) { n.process.freeze(length) },
	"sicken":          func(n *node, length time.Duration) { n.process.sickUntil = n.w.now + length },
	"force-active":    func(n *node, _ time.Duration) { n.process.becomeActive(func() {}) },
	"skip-edits":      func(n *node, _ time.Duration) { n.process.skipsEdits = true },
	"power-off":       (*node).powerOff,
	"isolate":         (*node).isolate,
	"cut-zookeeper":   (*node).cutZooKeeper,
	"cut-network":     (*node).cutNetwork,
	"hang-mount":      (*node).hangDisk,
	"kill-daemon":     (*node).killDaemon,
	"kill-both":       (*node).stopService,
	"stop-daemon":     func(n *node, length time.Duration) { n.daemon.stop(length) },
	"stop-guard":      func(n *node, length time.Duration) { n.guard.stop(length) },
	"lapse":           func(n *node, _ time.Duration) { n.guard.suspend() },
	"terminate":       func(n *node, _ time.Duration) { n.terminate() },
	"cede":            func(n *node, length time.Duration) { n.cede(length) },
	"failover":        func(n *node, catchUp time.Duration) { n.planFailover(catchUp) },
	"collect-garbage": func(n *node, length time.Duration) { n.process.collectGarbage(length) },
	"pause":           func(n *node, _ time.Duration) { n.setPolicy(failover.PolicySeen{Paused: true}) },
	"resume":          func(n *node, _ time.Duration) { n.setPolicy(failover.PolicySeen{}) },
	"drain":           func(n *node, _ time.Duration) { n.setPolicy(failover.PolicySeen{Drained: true}) },
	"erase-slot":      func(n *node, _ time.Duration) { n.slot = storedSlot{} },
	"show-slot":       func(n *node, _ time.Duration) { n.w.log(n.id, "SLOT "+describeSlot(n.slot.slot)) },
}

var clusterFaults = map[string]func(*cluster){
	"delete-znodes":    (*cluster).deleteZnodes,
	"delete-term":      func(c *cluster) { c.zk.term = nil; c.zk.changed(c.world) },
	"expire-holder":    (*cluster).endHoldersSession,
	"spoil-breadcrumb": (*cluster).spoilBreadcrumb,
	"tear-log":         func(c *cluster) { c.journal.torn = true },
	"damage-log":       func(c *cluster) { c.journal.damaged = true },
	"break-calls":      func(c *cluster) { c.storm.odds[brokenCalls] = 1 },
	"mend-calls":       func(c *cluster) { c.storm.odds[brokenCalls] = 0 },
	"spoil-slots":      func(c *cluster) { c.storm.odds[badReads] = 1 },
}

var slowThings = map[string]trouble{"calls": delayedCalls, "transitions": slowTransitions, "disk": diskDelays, "gaps": diskGaps}

func (s *transcript) command(words []string) {
	verb, rest := words[0], words[1:]
	switch {
	case verb == "wait":
		s.wait(s.duration(rest))
	case verb == "until":
		s.until(strings.Join(rest, " "))
	case clusterFaults[verb] != nil:
		clusterFaults[verb](s.cluster)
	case strings.HasPrefix(verb, "nn") && len(rest) > 0:
		s.nodeCommand(s.node(verb), rest[0], rest[1:])
	default:
		s.t.Fatalf("unknown command %q", words)
	}
}

func (s *transcript) nodeCommand(n *node, verb string, args []string) {
	text := strings.Join(args, " ")
	switch verb {
	case "take-over":
		n.takeOver(args...)
	case "repair-breadcrumb":
		n.repairBreadcrumb(text)
	case "find":
		n.setFitness(failover.Fitness{Faults: s.faults(args)})
	case "slow":
		thing, known := slowThings[args[0]]
		if !known {
			s.t.Fatalf("%q cannot be slow", args[0])
		}
		n.slowness[thing] = s.duration(args[1:])
	case "write-slot":
		n.slot = storedSlot{issued: s.next()}
		if err := json.Unmarshal([]byte(text), &n.slot.slot); err != nil {
			s.t.Fatal(err)
		}
	case "hold":
		s.holds = append(s.holds, &hold{node: n, prefix: text})
	case "release":
		for _, h := range s.endHold(n, text) {
			h.deliver()
		}
	case "refuse":
		for _, h := range s.endHold(n, text) {
			n.daemon.send(s.refusal(h.message))
		}
	default:
		if nodeFaults[verb] == nil {
			s.t.Fatalf("unknown command %q", verb)
		}
		nodeFaults[verb](n, s.duration(args))
	}
}

// faults are what the background checks find, by name.
func (s *transcript) faults(names []string) (f failover.Faults) {
	for _, name := range names {
		switch name {
		case "clock":
			f.GateFailed = failover.Because(failover.CodeClock, "the clock is an hour ahead")
		case "dropped":
			f.Dropped = failover.Because(failover.CodeEditsDropped, "the NameNode is not using the shared directory")
		case "damage":
			f.Damage = failover.Because(failover.CodeEditsDamaged, "a segment is missing")
		case "locked-out":
			f.LockedOut = "the ticket has expired"
		case "gate-pending":
			f.GatePending = failover.Because(failover.CodeUnchecked, "the dns check has no result")
		case "position-unknown":
			f.PositionUnknown = true
		case "storage-pending":
			f.StoragePending = failover.Because(failover.CodeUnchecked, "the NameNode's web server has not answered")
		default:
			s.t.Fatalf("no check finds %q", name)
		}
	}
	return f
}

func (s *transcript) refusal(action any) failover.Event {
	switch a := action.(type) {
	case failover.Commit:
		return failover.Committed{ID: a.ID, Outcome: failover.Refused}
	case failover.Promote:
		return failover.Transitioned{Call: a.Call, To: failover.Active, Outcome: failover.Refused, Problem: "not now"}
	case failover.ArmGuard:
		return failover.GuardAnswered{Seq: a.Seq, Problem: "not now"}
	case failover.DisarmGuard:
		return failover.GuardAnswered{Seq: a.Seq, Problem: "not now"}
	case failover.DemotePeer:
		return failover.PeerDemoted{Term: a.Term, Node: a.Node}
	}
	s.t.Fatalf("%T cannot be refused", action)
	return nil
}

func (s *transcript) duration(args []string) time.Duration {
	if len(args) == 0 {
		return forever
	}
	length, err := time.ParseDuration(args[0])
	if err != nil {
		s.t.Fatal(err)
	}
	return length
}

// until lets time pass, and stops as soon as a new line of the transcript has the text.
func (s *transcript) until(text string) {
	from, giveUp := len(s.lines), s.now+time.Minute
	for !slices.ContainsFunc(s.lines[from:], func(line string) bool { return strings.Contains(line, text) }) {
		if s.now > giveUp {
			s.t.Fatalf("no line has %q:\n%s", text, strings.Join(s.lines, "\n"))
		}
		s.wait(s.queue[0].at - s.now)
	}
}

func (s *transcript) endHold(n *node, prefix string) []held {
	i := slices.IndexFunc(s.holds, func(h *hold) bool { return h.node == n && h.prefix == prefix })
	if i < 0 || len(s.holds[i].waiting) == 0 {
		s.t.Fatalf("%s has no %q held back:\n%s", n.id, prefix, strings.Join(s.lines, "\n"))
	}
	waiting := s.holds[i].waiting
	s.holds = slices.Delete(s.holds, i, i+1)
	return waiting
}

func (s *transcript) holdsBack(n *node, message any, deliver func()) bool {
	for _, h := range s.holds {
		if h.node == n && strings.HasPrefix(describe(message).text, h.prefix) {
			h.waiting = append(h.waiting, held{message, deliver})
			return true
		}
	}
	return false
}

func (s *transcript) sawFact(who, what string) {
	s.lines = append(s.lines, fmt.Sprintf("%06.3f %s %s", (s.now-warmUp).Seconds(), who, what))
}

func (s *transcript) sawStep(d *daemon, event failover.Event, decision failover.Decision) {
	s.sawMessage(d, "<- ", event)
	if decision.Reason != d.reason {
		s.sawFact(d.n.id, fmt.Sprintf("== %s: %s", decision.Reason.Code, decision.Reason.Sentence))
	}
	for _, action := range decision.Actions {
		s.sawMessage(d, "-> ", action)
	}
}

func (s *transcript) sawMessage(d *daemon, arrow string, message any) {
	told := describe(message)
	key := fmt.Sprintf("%p %T %s", d, message, told.about)
	repeats := told.routine && s.last[key] == told.text
	if told.routine {
		s.last[key] = told.text
	}
	if !told.noise && (s.verbose || !repeats) {
		s.sawFact(d.n.id, arrow+told.text+told.detail)
	}
}
