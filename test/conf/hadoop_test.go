//go:build integration

package conf_test

import (
	_ "embed"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"zkfc/internal/hadoop/conf/conftest"
	"zkfc/internal/testkit/proc"
	"zkfc/lab/hadoop"
)

//go:embed testdata/ReadConfigurations.java
var readConfigurations string

func TestCorpusAgainstHadoop(t *testing.T) {
	// The default release, because older ones lack ${env.X} and others of the rules.
	dist, err := hadoop.Fetch(hadoop.DefaultVersion)
	if err == nil {
		dist, err = dist.Compile("ReadConfigurations", readConfigurations)
	}
	if err != nil {
		t.Fatal(err)
	}
	var dirs []string
	var requests strings.Builder
	for _, c := range conftest.Corpus {
		dir := conftest.WriteFiles(t, c.Files)
		dirs = append(dirs, dir)
		fmt.Fprintf(&requests, "%s\t%s\t%s\n", dir, strings.Join(c.Arguments(dir), " "), strings.Join(slices.Sorted(maps.Keys(c.Want)), " "))
	}
	cmd := dist.Command("", "ReadConfigurations")
	for name, text := range conftest.Env {
		cmd.Env = append(cmd.Env, name+"="+text)
	}
	result := proc.Run(cmd, requests.String())
	answers := strings.Fields(result.Stdout)
	if result.Err != nil || len(answers) != len(conftest.Corpus) {
		t.Fatalf("%d answers for %d samples: %+v", len(answers), len(conftest.Corpus), result)
	}
	for i, c := range conftest.Corpus {
		config, err := c.Load(t, dirs[i])
		if refused := answers[i] == "refused"; refused || err != nil {
			if refused != (err != nil) {
				t.Errorf("%s: Hadoop refused it: %v; our error: %v", c.Name, refused, err)
			}
			continue
		}
		theirs := map[string]string{}
		for j, key := range slices.Sorted(maps.Keys(c.Want)) {
			text, err := base64.StdEncoding.DecodeString(strings.Split(answers[i], ",")[j])
			if err != nil {
				t.Fatal(err)
			}
			theirs[key] = string(text)
		}
		if diff := cmp.Diff(theirs, c.Values(config)); diff != "" {
			t.Errorf("%s (-Hadoop +ours):\n%s", c.Name, diff)
		}
	}
}
