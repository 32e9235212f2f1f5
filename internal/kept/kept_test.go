package kept_test

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"zkfc/internal/kept"
	"zkfc/internal/kept/kepttest"
)

const limit = 1 << 20

func write(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func requireFile(t *testing.T, path, want string) {
	t.Helper()
	if got, err := kept.ReadFile(path, limit); err != nil || string(got) != want {
		t.Errorf("%s gives %.20q, %v; want %.20q", path, got, err, want)
	}
}

func TestEveryReplacementReadsWhatTheFirstDaemonDid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, guard, long := t.TempDir(), new(kepttest.Guard), strings.Repeat("<property/>", 50_000)
		edited, deleted := write(t, filepath.Join(dir, "edited"), "secret"), write(t, filepath.Join(dir, "deleted"), long)
		untouched, added := write(t, filepath.Join(dir, "untouched"), ""), filepath.Join(dir, "added")
		startUp := func() {
			requireFile(t, edited, "secret")
			requireFile(t, deleted, long)
			requireFile(t, untouched, "")
			if _, err := kept.Stat(added); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("a file that was absent gives %v", err)
			}
		}
		guard.Start(t, startUp)
		guard.Start(t, startUp)
		if size := len(guard.Record()); guard.Log() != "" || size > len(long)/10 {
			t.Errorf("with nothing changed, the record has %d bytes and the log says %q", size, guard.Log())
		}

		write(t, edited, "new secret")
		write(t, added, "")
		if err := os.Remove(deleted); err != nil {
			t.Fatal(err)
		}
		guard.Start(t, startUp)
		guard.Start(t, startUp)
		named := "[" + added + " " + deleted + " " + edited + "]"
		if log := guard.Log(); strings.Count(log, named) != 2 || strings.Contains(log, "secret") {
			t.Errorf("the log should name %s twice, and quote nothing:\n%s", named, log)
		}
		requireFile(t, edited, "new secret") // Start-up is over.
	})
}

func TestPastTheLimitOnlyTheFilesAreGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, dir := &kepttest.Guard{Limit: 1000}, t.TempDir()
		noise := make([]byte, guard.Limit)
		rand.Read(noise)
		large, small := write(t, filepath.Join(dir, "large"), string(noise)), write(t, filepath.Join(dir, "small"), "old")
		identify := func(found string) string {
			id, _ := kept.AtStart("node", "id", func() (string, error) { return found, nil })
			return id
		}
		guard.Start(t, func() {
			requireFile(t, large, string(noise))
			requireFile(t, small, "old")
			identify("nn1")
		})
		if !strings.Contains(guard.Log(), "settings-not-kept") {
			t.Errorf("the log says %q", guard.Log())
		}
		write(t, small, "new")
		guard.Start(t, func() {
			requireFile(t, small, "new")
			if id := identify("nobody"); id != "nn1" {
				t.Errorf("the identity is now %s", id)
			}
		})
	})
}

func TestARecordThatCannotBeReadLeavesTheDisk(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "file"), "text")
	if _, err := kept.Begin([]byte(`{"disk": secret`)); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("Begin gives %v", err)
	}
	requireFile(t, path, "text")
}

func TestLookupFallsBackOnWhatAnEarlierDaemonLastHeard(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, names := new(kepttest.Guard), (*kept.Map[string])(nil)
		startUp := func() { names = &kept.Map[string]{Topic: "address"} }
		lookUp := func(address string, err error) (string, error) {
			return names.Lookup(t.Context(), "host", func(context.Context, string) (string, error) { return address, err })
		}
		guard.Start(t, startUp)
		for _, address := range []string{"first", "moved"} {
			if got, _ := lookUp(address, nil); got != address {
				t.Errorf("DNS says %s, but Lookup %s", address, got)
			}
		}
		guard.Start(t, startUp)
		guard.Start(t, startUp) // The one between never asked.
		if got, err := lookUp("", errors.New("refused")); got != "moved" {
			t.Errorf("with DNS refusing: %q, %v", got, err)
		}
		silent := func(context.Context, string) (string, error) { <-t.Context().Done(); return "", t.Context().Err() }
		if got, err := names.Lookup(t.Context(), "host", silent); got != "moved" {
			t.Errorf("with DNS silent: %q, %v", got, err)
		}
		if got, err := lookUp("", kept.ErrNoSuchName); err == nil {
			t.Errorf("a denied name gives %q", got)
		}
	})
}
