package settings

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/configuration.md")

const (
	manual       = "../../docs/configuration.md"
	tablesMarker = "<!-- From here on: go test ./internal/settings -run TestManual -update -->\n"
)

func tables() string {
	var text strings.Builder
	var section string
	for _, k := range table {
		if k.Section != section {
			section = k.Section
			fmt.Fprintf(&text, "\n### %s\n\n| Key | Default | Suffix | Meaning |\n|---|---|---|---|\n", section)
		}
		name, fallback := "`"+k.Name+"`", ""
		if k.traits&ours != 0 {
			name += " (new)"
		}
		if k.traits&inHDFSDefaults != 0 {
			name += " (hdfs-site)"
		}
		if k.Default != "" {
			fallback = "`" + k.Default + "`"
		}
		suffix := map[Scope]string{PerNameservice: "ns", PerNode: "ns, nn"}[k.Scope]
		fmt.Fprintf(&text, "| %s | %s | %s | %s |\n", name, fallback, suffix, k.Meaning)
	}
	return text.String()
}

func TestManualListsEveryKey(t *testing.T) {
	page, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, found := strings.Cut(string(page), tablesMarker)
	if !found {
		t.Fatalf("%s lacks the line %s", manual, tablesMarker)
	}
	if *update {
		got = tables()
		if err := os.WriteFile(manual, []byte(prose+tablesMarker+got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(tables(), got); diff != "" {
		t.Errorf("%s is out of step; run this test with -update:\n%s", manual, diff)
	}
}
