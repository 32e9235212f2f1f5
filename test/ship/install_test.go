//go:build integration && install

package ship

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/status"
	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

// shipped must be in every tarball and package, below its prefix.
var shipped = []string{
	"bin/zkfc", "bin/haadmin", "lib/systemd/system/zkfc.service",
	"share/man/man8/zkfc.8.gz", "share/man/man1/haadmin.1.gz",
	"share/bash-completion/completions/zkfc", "share/bash-completion/completions/haadmin",
	"share/zkfc/shellprofile.d/zkfc.sh", "share/zkfc/prometheus/rules.yml", "share/doc/zkfc/LICENSE",
}

func dist(t *testing.T) string {
	dir := os.Getenv("ZKFC_DIST")
	if dir == "" {
		t.Fatal("ZKFC_DIST is not set: run make test-install")
	}
	return dir
}

func artefact(t *testing.T, pattern string) string {
	t.Helper()
	found, err := filepath.Glob(filepath.Join(dist(t), pattern))
	if err != nil || len(found) != 1 {
		t.Fatalf("%s matches %v: %v", pattern, found, err)
	}
	return found[0]
}

func TestInstallablesAreComplete(t *testing.T) {
	verified := run(t, dist(t), "sha256sum", "--check", "SHA256SUMS")
	for _, arch := range []struct {
		name, rpm string
		machine   elf.Machine
	}{{"amd64", "x86_64", elf.EM_X86_64}, {"arm64", "aarch64", elf.EM_AARCH64}} {
		tarball := artefact(t, "zkfc-*-linux-"+arch.name+".tar.gz")
		for file, list := range map[string][]string{
			tarball:                                 {"tar", "-tf"},
			artefact(t, "zkfc_*_"+arch.name+".deb"): {"dpkg-deb", "--contents"},
			artefact(t, "zkfc-*."+arch.rpm+".rpm"):  {"rpm", "--dbpath", t.TempDir(), "-qlp"},
		} {
			if !strings.Contains(verified, filepath.Base(file)+": OK") {
				t.Errorf("%s has no checksum", file)
			}
			listing := run(t, ".", list[0], append(list[1:], file)...)
			for _, path := range shipped {
				if !strings.Contains(listing, "/"+path+"\n") {
					t.Errorf("%s lacks %s", file, path)
				}
			}
		}
		dir := t.TempDir()
		run(t, dir, "tar", "--strip-components=1", "-xf", tarball)
		for _, name := range []string{"zkfc", "haadmin"} {
			program, err := elf.Open(filepath.Join(dir, "bin", name))
			must(t, err)
			if program.Machine != arch.machine || program.Section(".interp") != nil {
				t.Errorf("%s in %s is not a static program for %s", name, tarball, arch.name)
			}
			program.Close()
		}
	}
}

func TestInstallFromTheDeb(t *testing.T) {
	root := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(root, "var/lib/dpkg/updates"), 0o755))
	dpkg := func(args ...string) {
		run(t, root, "dpkg", append([]string{"--root", root, "--log", "dpkg.log", "--force-not-root", "--force-script-chrootless"}, args...)...)
	}
	deb := artefact(t, "zkfc_*_"+strings.TrimSpace(run(t, ".", "dpkg", "--print-architecture"))+".deb")
	dpkg("--install", deb)
	for page, words := range map[string]string{"man8/zkfc.8.gz": "-nonInteractive", "man1/haadmin.1.gz": "haadmin status"} {
		if text := run(t, root, "zcat", "usr/share/man/"+page); !strings.Contains(text, words) {
			t.Errorf("%s does not mention %q", page, words)
		}
	}

	// The upgrade replaces the files of running controllers.
	failOver(t, filepath.Join(root, "usr/bin"), func() { dpkg("--install", deb) })

	dpkg("--purge", "zkfc")
	if _, err := os.Stat(filepath.Join(root, "usr/bin/zkfc")); err == nil {
		t.Error("the program outlived its package")
	}
}

func TestInstallFromAClone(t *testing.T) {
	source, err := filepath.Abs(checkout)
	must(t, err)
	clone, prefix := t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "file://"+source, ".")
	run(t, clone, "make", "install", "PREFIX="+prefix)
	must(t, os.RemoveAll(clone))
	failOver(t, filepath.Join(prefix, "bin"), func() {})
}

// failOver runs a planned failover and a crash with the programs in bin.
func failOver(t *testing.T, bin string, meanwhile func()) {
	for _, name := range []string{"zkfc", "haadmin"} {
		if version := run(t, bin, "./"+name, "--version"); strings.Contains(version, "devel") {
			t.Errorf("%s has no version stamp: %s", name, version)
		}
	}
	c := lab.StartTest(t, lab.Options{BinDir: bin})
	first, second := pair(t, c)
	w := writer.StartTest(t, c)
	meanwhile()
	must(t, c.HAAdmin(lab.Ours, "", "-failover", first.ID, second.ID).Err)
	w.Require(t, second)
	pair(t, c)
	second.KillNameNode()
	w.Require(t, first)
}

// pair waits for an active and a standby that could take over.
func pair(t *testing.T, c *lab.Cluster) (active, standby *lab.Node) {
	t.Helper()
	active, err := c.WaitActive()
	must(t, err)
	must(t, proc.WaitFor("a ready standby", proc.Patience, active.Peer().Ready))
	must(t, proc.WaitFor("the active to hear of it", proc.Patience, func() error {
		var report status.Status
		if err := active.Status(&report); err != nil || report.Serving && report.Peers[0].Ready {
			return err
		}
		return fmt.Errorf("%s sees %+v", active, report.Peers)
	}))
	return active, active.Peer()
}
