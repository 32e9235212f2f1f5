package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// patch replaces text that occurs exactly once in a file, named from the failover directory.
type patch struct{ file, old, new string }

const (
	noDiskBar     = "return s.Barred > t.Epoch })"
	slotOrder     = "const writeAt = 0"
	renewalCAS    = "{Kind: Set, Znode: TermZnode, Version: t.Witness.Version, Term: m.termRecord(t)},"
	crumbCAS      = "Op{Kind: Set, Znode: TermZnode, Version: t.Witness.Version, Term: record})"
	unconditional = "Version: -1"
)

func withoutCAS(op string) patch {
	return patch{"zkwitness.go", op, strings.Replace(op, "Version: t.Witness.Version", unconditional, 1)}
}

// removals takes out each rule of docs/safety.md. Where a second defence would hide
// the loss, the comment says so and that defence goes too.
var removals = map[int][]patch{
	// Rule 7 would notice that the old term has renewed.
	1: {
		{"zkwitness.go", "	m.commit(ops, func(_ Instant, result Committed) {\n		if m.term != t {",
			"	if seen != nil {\n ops = m.lockOps() }\n m.commit(ops, func(_ Instant, result Committed) {\n" +
				"if seen != nil { result.Stats = map[string]Stat{TermZnode: seen.Stat} }\n if m.term != t {"},
		{"zkwitness.go", "if t.stage == locking || m.zk.session == 0 {", "if !t.held() { t.seenInView = true }\n if !t.held() || m.zk.session == 0 {"},
		withoutCAS(crumbCAS),
	},
	2: {{"slots.go", noDiskBar, "return false })"}},
	3: {{"term.go", "max(t.deadline, sent.Add(", "max(t.deadline, m.now.Add("}},
	4: {{"simulation/disk.go", slotOrder, "writeAt := 0\n if s.write.slot.Renewal == s.write.slot.Counter { writeAt = len(w.nodes) }"}},
	5: {{"simulation/disk.go", slotOrder, "writeAt := 0\n if s.write.slot.Renewal != s.write.slot.Counter { writeAt = len(w.nodes) }"}},
	// The check of the breadcrumb's version, and the view, would each end the term as well.
	6: {
		withoutCAS(renewalCAS),
		{"zkwitness.go", "{Kind: Check, Znode: CrumbZnode, Version: t.Crumb.Version},", ""},
		{"zkwitness.go", "case t.held() && !t.witnessLost && !t.lockLost:", "case t.held():"},
	},
	7: {{"zkwitness.go", "if m.term == t && m.witnessCommitted(t, result) {", "if m.term == t {"}},
	8: {{"zkwitness.go", "t.witnessSince = m.now //", "t.witnessSince = 0 //"}},
	// The breadcrumb names the same node in most runs, so it goes too.
	9: {{"proofs.go", `if other.Problem != "" || m.disk.open(other.Slot) {`, `if other.Problem != "" || (m.disk.open(other.Slot) && node == t.predecessor.Node) {`},
		{"proofs.go", `crumb != nil && crumb.Value.Node != "" {`, `crumb != nil && crumb.Value.Node != "" && !m.crumbIsOurs() {`}},
	10: {{"proofs.go", "if final.Promoting && (", "if false && ("}},
	11: {{"namenode.go", "e.Outcome == Unknown, 0", "false, 0"}},
	12: {{"slots.go", "m.guard.leaving && m.noSlot(func(s Slot) bool { return s.Epoch > t.Epoch })", "m.guard.leaving"}},
	13: {{"proofs.go", "t.witnessSince).Add(final.Slot.Lease)", "t.witnessSince).Add(m.cfg.Lease)"}},
	14: {{"simulation/disk.go", "write.issued > n.slot.issued", "write.issued != 0"}},
	15: {{"lease.go", "w.askedAt, w.outcome = w.sentAt, e.Outcome", "w.askedAt, w.outcome = w.sentAt, Done"}},
	// An earlier term's deadline never survives here, since the guard is disarmed between terms.
	// What is left to remove is the wait for the guard to hold this term's, and with it
	// the slot's refusal to say guarded until the guard has answered.
	16: {
		{"takeover.go", "(m.guardedUnder(t) && !m.guard.suspended)", "!m.guard.suspended"},
		{"slots.go", "(m.guard.armed || m.guard.suspended) &&", `m.guard.process != "" &&`},
	},
}

func TestEveryRuleIsNeeded(t *testing.T) {
	for rule := 1; rule <= 16; rule++ {
		t.Run(fmt.Sprintf("rule%02d", rule), func(t *testing.T) {
			simulate := buildWith(t, removals[rule])
			output, _ := exec.Command(simulate, "-seeds", seedsPerRule, "-max-failures", "1", "-safety-only").CombinedOutput()
			verdict, _, _ := strings.Cut(string(output), "\n")
			if !strings.Contains(verdict, "safety violated") {
				t.Fatalf("the simulator does not miss the rule: %s", output)
			}
			t.Log(verdict)
		})
	}
}

// seedsPerRule is far above what any rule needs; the search ends at the first violation.
const seedsPerRule = "50000"

// buildWith compiles the simulator from patched copies of the sources.
func buildWith(t *testing.T, patches []patch) string {
	dir, copies := t.TempDir(), map[string]string{}
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	for _, p := range patches {
		original, err := filepath.Abs(filepath.Join("..", p.file))
		must(err)
		source, patched := copies[original]
		if !patched {
			source, copies[original] = original, filepath.Join(dir, filepath.Base(p.file))
		}
		text, err := os.ReadFile(source)
		must(err)
		if count := strings.Count(string(text), p.old); count != 1 {
			t.Fatalf("the patch no longer applies: %s has %q %d times", p.file, p.old, count)
		}
		must(os.WriteFile(copies[original], []byte(strings.Replace(string(text), p.old, p.new, 1)), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": copies})
	must(err)
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "simulate")
	must(os.WriteFile(overlayFile, overlay, 0o600))
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlayFile, "-o", binary, "./cmd/simulate")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the patched sources do not build: %v\n%s", err, output)
	}
	return binary
}
