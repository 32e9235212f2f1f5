package codes

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/runbook.md")

const (
	runbook     = "../../docs/runbook.md"
	beginMarker = "<!-- Generated: go test ./internal/codes -update -->\n"
	endMarker   = "<!-- End of the generated tables. -->\n"
)

var introductions = map[section]string{
	surveyed: "`haadmin` sees all nodes, and so has more reasons. The last four keep only a planned failover from a node, and `--force` overrides them.",
	editLog:  "`haadmin edits verify --json` gives these. A controller reports the same problem under one of the codes above.",
	checks:   "The Go packages `healthcheck` and `clock/ntp` give these. A controller reports `dns`, `clock` or `not-yet-checked`, with the check's sentence.",
}

func tables() string {
	var text strings.Builder
	var current section
	for _, e := range registry {
		if e.section != current {
			current = e.section
			fmt.Fprintf(&text, "\n### %s\n\n", current)
			if introductions[current] != "" {
				fmt.Fprintf(&text, "%s\n\n", introductions[current])
			}
			text.WriteString("| Code | Meaning | Do |\n|---|---|---|\n")
		}
		todo := e.Remedy
		if e.Alert != "" {
			todo += fmt.Sprintf(" See [%s](#%s).", e.Alert, strings.ToLower(e.Alert))
		}
		fmt.Fprintf(&text, "| `%s` | %s | %s |\n", e.Code, e.Meaning, strings.TrimSpace(todo))
	}
	return text.String() + "\n"
}

func readRunbook(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile(runbook)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestRunbookListsEveryCode(t *testing.T) {
	before, rest, _ := strings.Cut(readRunbook(t), beginMarker)
	got, after, found := strings.Cut(rest, endMarker)
	if !found {
		t.Fatalf("%s lacks the lines\n%s%s", runbook, beginMarker, endMarker)
	}
	if *update {
		got = tables()
		if err := os.WriteFile(runbook, []byte(before+beginMarker+got+endMarker+after), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(tables(), got); diff != "" {
		t.Errorf("%s is out of step; run this test with -update:\n%s", runbook, diff)
	}
}

func TestEntriesAreWhole(t *testing.T) {
	page := readRunbook(t)
	for _, e := range registry {
		if e.Code.entry() != e {
			t.Errorf("%s is defined twice", e.Code)
		}
		if e.Meaning == "" || e.Code.Remedy() == "" {
			t.Errorf("%s lacks a meaning or a remedy", e.Code)
		}
		if e.Alert != "" && !strings.Contains(page, "\n### "+e.Alert+"\n") {
			t.Errorf("%s points to %s, which the runbook lacks", e.Code, e.Alert)
		}
	}
}

func TestLogUsesTheLevel(t *testing.T) {
	for code, level := range map[Code]string{Serving: "INFO", NoProof: "WARN", StraySigcont: "ERROR", "from-a-newer-release": "WARN"} {
		var line strings.Builder
		code.Log(slog.New(slog.NewTextHandler(&line, nil)), "text", "key", 1)
		if want := fmt.Sprintf(" level=%s msg=text code=%s key=1\n", level, code); !strings.HasSuffix(line.String(), want) {
			t.Errorf("got %q, want it to end in %q", line.String(), want)
		}
	}
}

// Go turns a string literal into a Code unasked, so the compiler cannot hold this.
func TestNoCodeIsSpeltElsewhere(t *testing.T) {
	files := token.NewFileSet()
	check := func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := codeIn(node).(*ast.BasicLit); ok && literal.Kind == token.STRING {
				t.Errorf("%s: define %s in table.go", files.Position(literal.Pos()), literal.Value)
			}
		}
		return nil
	}
	for _, dir := range []string{"clock", "cmd", "failover", "healthcheck", "internal", "sharededits"} {
		if err := filepath.WalkDir("../../"+dir, check); err != nil {
			t.Fatal(err)
		}
	}
}

// codeIn returns the part of node that stands where a code belongs, if any does.
func codeIn(node ast.Node) ast.Expr {
	switch node := node.(type) {
	case *ast.CallExpr:
		if named(node.Fun, "Because") || named(node.Fun, "Code") && len(node.Args) == 1 {
			return node.Args[0]
		}
		key := slices.IndexFunc(node.Args, func(arg ast.Expr) bool {
			literal, ok := arg.(*ast.BasicLit)
			return ok && literal.Value == `"code"`
		})
		if key >= 0 && key+1 < len(node.Args) {
			return node.Args[key+1]
		}
	case *ast.KeyValueExpr:
		if named(node.Key, "Code") {
			return node.Value
		}
	case *ast.ValueSpec:
		if named(node.Type, "Code") && len(node.Values) > 0 {
			return node.Values[0]
		}
	}
	return nil
}

func named(expr ast.Expr, name string) bool {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		expr = selector.Sel
	}
	ident, ok := expr.(*ast.Ident)
	return ok && ident.Name == name
}
