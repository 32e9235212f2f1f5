package simulation

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"zkfc/internal/testkit"
)

// removal gives new bodies to functions of this package or of package failover, by their names.
type removal map[string]string

// removals takes out each rule of docs/safety.md. Where a second defence would hide
// the loss, the comment says so and that defence goes too.
var removals = map[int]removal{
	// Rule 7 would notice that the znode is still the old term's, and so would the view.
	1: {
		"rule1OverwriteTerm": `if b.overwritten != nil { return nil }
			return overwrite(b.overwritten, Op{Znode: TermZnode, Term: f.termRecord(b.term)})`,
		"rule7StillOurs": `t.Witness, t.lease.witnessLost = answer.Stats[TermZnode], false; return answer.Outcome == Done`,
		"reviewWitness":  `if t.stage != held { t.lease.seenInView = true } else { f.reviewWitnessAsWritten(t) }`,
		"compareAndSet":  `op := t.compareAndSetAsWritten(record); if t.stage != held { op.Version = -1 }; return op`,
	},
	2: {"rule2NotBarred": `return true`},
	3: {"rule3Deadline": `return f.rule3DeadlineAsWritten(f.now)`},
	4: {"rule4ReadsBeforeRenewal": `return len(s.w.nodes)`},
	5: {"rule5ReadsBeforeBar": `return len(s.w.nodes)`},
	// The view would end the renewals as well.
	6: {
		"rule6RenewalOps":     `return []Op{{Kind: Set, Znode: TermZnode, Version: -1, Term: f.termRecord(t)}}`,
		"mayRenewInZooKeeper": `return true`,
	},
	7: {"rule7StillOurs": `t.lease.refused = false; return true`},
	8: {"rule8WaitBegins": `if f.rule8WaitBeginsAsWritten(b) == f.now { return 0 }; return b.witnessSince`},
	// The breadcrumb names the same node in most runs.
	9: {
		"rule9OpenSlots": `return slices.DeleteFunc(f.rule9OpenSlotsAsWritten(b), func(node string) bool { return node != b.term.predecessor.Node })`,
		"namedByCrumb":   `if f.crumbIsOurs() { return nil }; return f.namedByCrumbAsWritten()`,
	},
	10: {"rule10PromotionMayArrive": `return false`},
	11: {"rule11After": `return promotion{}`},
	12: {"rule12MayUnguard": `return wrote.State == Unguarded`},
	13: {"rule13LeaseOf": `return f.cfg.Lease`},
	14: {"rule14Supersedes": `return write.issued != 0`},
	15: {"rule15Verdict": `if w.rule15VerdictAsWritten(since) == Unknown { return Unknown }; return Done`},
	// The slot would stop saying "guarded" until the guard had answered.
	16: {
		"rule16GuardEnforces": `return !f.guard.suspended()`,
		"promised":            `return g.watching() && g.departure == staying`,
	},
}

// The invariants would catch some of these first. It is the simulator's own checks that are on trial.
var withEveryRemoval = removal{"checkInvariants": ``}

// ruleVariable tells the patched simulator which rule to do without.
const ruleVariable = "ZKFC_WITHOUT_RULE"

// seedsPerRule is far above what any rule needs; the search ends at the first violation.
const seedsPerRule = "50000"

func TestEveryRuleIsNeeded(t *testing.T) {
	overlay := overlayWithRemovals(t)
	simulate := build(t, overlay, "build", "./cmd/simulate")
	tests := build(t, overlay, "test", "-c", "-vet=off", ".")
	without := func(rule int, program string, args ...string) string {
		command := exec.CommandContext(t.Context(), program, args...)
		command.Env = append(os.Environ(), fmt.Sprintf("%s=%d", ruleVariable, rule))
		output, _ := command.CombinedOutput()
		return string(output)
	}
	search := func(rule int, seeds string) string {
		return without(rule, simulate, "-seeds", seeds, "-max-failures", "1", "-safety-only")
	}
	if output := search(0, "300"); !strings.Contains(output, " 0 failed") {
		t.Fatalf("the patched simulator fails with every rule in place: %s", output)
	}
	for rule := 1; rule <= 16; rule++ {
		t.Run(fmt.Sprintf("rule%02d", rule), func(t *testing.T) {
			output := search(rule, seedsPerRule)
			verdict, _, _ := strings.Cut(output, "\n")
			if !strings.Contains(verdict, "safety violated") {
				t.Fatalf("the simulator does not miss the rule: %s", output)
			}
			t.Log(verdict)
			if output := without(rule, tests, "-test.run", fmt.Sprintf("Transcripts/rule-%02d", rule)); !strings.Contains(output, "--- FAIL") {
				t.Errorf("the rule's transcript reads the same without it: %s", output)
			}
		})
	}
}

// overlayWithRemovals returns a file for the go command's -overlay. It puts all removals
// into the sources at once, with ruleVariable to choose one, so that one build serves them all.
func overlayWithRemovals(t *testing.T) string {
	dir, overlay := t.TempDir(), map[string]string{}
	replace := func(path, text string) {
		original, err := filepath.Abs(path)
		check(t, err)
		overlay[original] = filepath.Join(dir, fmt.Sprint(len(overlay), ".go"))
		check(t, os.WriteFile(overlay[original], []byte(text), 0o600))
	}

	cases, found := casesByFunction(), map[string]int{}
	for _, pkg := range []struct{ name, dir string }{{"failover", ".."}, {"simulation", "."}} {
		paths, err := filepath.Glob(filepath.Join(pkg.dir, "*.go"))
		check(t, err)
		for _, path := range paths {
			if !strings.HasSuffix(path, "_test.go") {
				replace(path, withSwitches(t, path, cases, found))
			}
		}
		replace(filepath.Join(pkg.dir, "removed_rule.go"), fmt.Sprintf(
			"package %s\nimport (\"os\"; \"strconv\")\nvar removedRule, _ = strconv.Atoi(os.Getenv(%q))\n", pkg.name, ruleVariable))
	}
	for name := range cases {
		if found[name] != 1 {
			t.Fatalf("%d functions are named %s, and a removal needs exactly one", found[name], name)
		}
	}

	plan, err := json.Marshal(map[string]any{"Replace": overlay})
	check(t, err)
	planFile := filepath.Join(dir, "overlay.json")
	check(t, os.WriteFile(planFile, plan, 0o600))
	return planFile
}

func build(t *testing.T, overlay, verb string, args ...string) string {
	binary := filepath.Join(t.TempDir(), "patched")
	flags := []string{verb, "-buildvcs=false", "-ldflags=-s -w", "-overlay", overlay, "-o", binary}
	if output, err := exec.CommandContext(t.Context(), "go", append(flags, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("the patched sources do not build: %v\n%s", err, output)
	}
	return binary
}

// casesByFunction turns the removals into the cases of a switch on removedRule.
func casesByFunction() map[string]string {
	cases := map[string]string{}
	for rule := 1; rule <= len(removals); rule++ {
		for _, bodies := range []removal{removals[rule], withEveryRemoval} {
			for name, body := range bodies {
				cases[name] += fmt.Sprintf("case %d:\n%s\n", rule, body)
			}
		}
	}
	return cases
}

// withSwitches returns a file's source with a switch for the body of each function that has cases.
// The function as it was written gets the suffix AsWritten, so that a new body can call it.
func withSwitches(t *testing.T, path string, cases map[string]string, found map[string]int) string {
	data, err := os.ReadFile(path)
	check(t, err)
	files, source := token.NewFileSet(), string(data)
	file, err := parser.ParseFile(files, path, source, parser.SkipObjectResolution)
	check(t, err)
	offset := func(at token.Pos) int { return files.Position(at).Offset }

	for _, declaration := range slices.Backward(file.Decls) { // So that the offsets still to come stay true.
		function, isFunction := declaration.(*ast.FuncDecl)
		if !isFunction || cases[function.Name.Name] == "" {
			continue
		}
		name := function.Name.Name
		found[name]++
		signature := source[offset(function.Pos()):offset(function.Body.Pos())]
		body := source[offset(function.Body.Pos()):offset(function.End())]
		switched := fmt.Sprintf("\n%s{ switch removedRule {\n%sdefault: %s\n} }\n", signature, cases[name], body)
		nameEnd, end := offset(function.Name.End()), offset(function.End())
		source = source[:nameEnd] + "AsWritten" + source[nameEnd:end] + switched + source[end:]
	}
	return source
}

var check = testkit.Must
