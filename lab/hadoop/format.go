package hadoop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Formatted is an empty namespace, formatted once and copied for each use.
type Formatted struct{ dir string }

// Format returns the index'th namespace of a federation: all have one cluster
// id, and each its own block pool.
func (d *Dist) Format(index int) (Formatted, error) {
	dir, err := Cached(fmt.Sprintf("formatted/%s-%d", d.Version, index), func(dir string) error {
		return d.format(dir)
	})
	return Formatted{filepath.Join(dir, "name")}, err
}

func (d *Dist) format(dir string) error {
	if err := WriteXML(filepath.Join(dir, "hdfs-site.xml"), map[string]string{
		"dfs.namenode.name.dir": "file://" + filepath.Join(dir, "name"),
	}); err != nil {
		return err
	}
	if err := WriteLog4j(dir, "WARN"); err != nil {
		return err
	}
	return Run(d.Command(dir, NameNode, "-format", "-nonInteractive", "-clusterid", "zkfc-lab"))
}

// WriteNameDir makes dir a NameNode's own directory.
func (f Formatted) WriteNameDir(dir string) error { return os.CopyFS(dir, os.DirFS(f.dir)) }

// WriteSharedDir makes dir a shared edits directory.
func (f Formatted) WriteSharedDir(dir string) error {
	if err := f.writeVersion(dir, "NAME_NODE"); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "current", "seen_txid"), []byte("0\n"), 0o644)
}

// WriteJournalDir makes dir one journal of a JournalNode.
func (f Formatted) WriteJournalDir(dir string) error {
	if err := f.writeVersion(dir, "JOURNAL_NODE"); err != nil {
		return err
	}
	return os.Mkdir(filepath.Join(dir, "current", "paxos"), 0o755)
}

func (f Formatted) writeVersion(dir, storageType string) error {
	version, err := os.ReadFile(filepath.Join(f.dir, "current", "VERSION"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(dir, "current"), 0o755); err != nil {
		return err
	}
	text := strings.Replace(string(version), "NAME_NODE", storageType, 1)
	return os.WriteFile(filepath.Join(dir, "current", "VERSION"), []byte(text), 0o644)
}
