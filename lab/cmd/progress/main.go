// Progress reads "go test -json" and prints a line for each package and each
// slow test as it ends, and the whole output of whatever fails.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"
)

const slowSeconds = 2

type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

func main() {
	if err := report(os.Stdin, os.Stdout); err != nil {
		log.SetFlags(0)
		log.Fatal(err)
	}
}

func report(in io.Reader, out io.Writer) error {
	// By package, then by top-level test; "" is the package's own output.
	output := map[string]map[string]string{}
	var failed []string
	passed := 0
	for events := json.NewDecoder(in); events.More(); {
		var e event
		if err := events.Decode(&e); err != nil {
			return err
		}
		if output[e.Package] == nil {
			output[e.Package] = map[string]string{}
		}
		test, _, subtest := strings.Cut(e.Test, "/")
		name, kept := strings.TrimSpace(e.Package+" "+test), output[e.Package]
		switch {
		case e.Action == "build-output":
			fmt.Fprint(out, e.Output)
		case e.Action == "output":
			kept[test] += e.Output
		case subtest:
		case e.Action == "pass":
			if test != "" {
				passed++
			}
			if test == "" || e.Elapsed >= slowSeconds {
				fmt.Fprintf(out, "ok  \t%s\t%.1fs\n", name, e.Elapsed)
			}
			delete(kept, test)
		case e.Action == "fail":
			ended := []string{test}
			if test == "" { // Tests that a panic or a timeout cut short have no verdict.
				ended = slices.Sorted(maps.Keys(kept))
			}
			for _, t := range ended {
				fmt.Fprint(out, kept[t])
				delete(kept, t)
			}
			failed = append(failed, name)
		}
	}
	fmt.Fprintf(out, "%d passed, %d failed\n", passed, len(failed))
	if len(failed) > 0 {
		return errors.New("FAIL\t" + strings.Join(failed, "\nFAIL\t"))
	}
	return nil
}
