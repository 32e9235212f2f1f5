package sharededits

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Identity names an HDFS file system, as a NameNode's versionRequest and a VERSION file do.
type Identity struct {
	NamespaceID int32  `json:"namespaceId"`
	ClusterID   string `json:"clusterId"`
	BlockPoolID string `json:"blockPoolId"`
	// LayoutVersion is not part of the name. A NameNode's is the newest that it can read.
	LayoutVersion int32 `json:"layoutVersion"`
}

func (id Identity) String() string {
	return fmt.Sprintf("namespace %d, cluster %q, block pool %q", id.NamespaceID, id.ClusterID, id.BlockPoolID)
}

// Same reports whether both name one file system.
func (id Identity) Same(other Identity) bool {
	other.LayoutVersion = id.LayoutVersion
	return id == other
}

// ReadIdentity reads current/VERSION of the storage directory dir.
func ReadIdentity(dir string) (Identity, error) {
	d := newDirectory(dir, nil)
	if _, err := d.stat(); err != nil {
		return Identity{}, err
	}
	return d.identity()
}

func (d *directory) identity() (Identity, error) {
	text, err := d.readSmall("VERSION")
	if errors.Is(err, fs.ErrNotExist) {
		return Identity{}, d.unformatted("it has no current/VERSION")
	} else if err != nil {
		return Identity{}, err
	}
	values := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "=")
		values[key] = unescapeProperty(value)
	}
	namespace, err1 := strconv.ParseInt(values["namespaceID"], 10, 32)
	layout, err2 := strconv.ParseInt(values["layoutVersion"], 10, 32)
	if err1 != nil || err2 != nil {
		return Identity{}, d.unformatted("current/VERSION lacks a numeric namespaceID or layoutVersion")
	}
	return Identity{int32(namespace), values["clusterID"], values["blockpoolID"], int32(layout)}, nil
}

func (d *directory) checkIdentity(want Identity) error {
	got, err := d.identity()
	if err != nil || got.Same(want) {
		return err
	}
	return &Problem{
		Code: CodeWrongCluster, File: d.path("VERSION"),
		Detail: fmt.Sprintf("it belongs to %v, not to %v", got, want),
		Remedy: "check the mount and dfs.namenode.shared.edits.dir; after a new format, run `hdfs namenode -bootstrapStandby`",
	}
}

func (d *directory) unformatted(detail string) *Problem {
	return &Problem{
		Code: CodeUnformatted, File: d.root, Detail: detail,
		Remedy: "check the path, and that it is mounted; only for a new cluster, run `hdfs namenode -initializeSharedEdits`",
	}
}

// unescapeProperty undoes the escapes that Java's Properties.store writes.
func unescapeProperty(value string) string {
	var units []uint16
	for i := 0; i < len(value); i++ {
		unit := uint16(value[i])
		if unit == '\\' && i+1 < len(value) {
			i++
			unit = uint16(value[i])
			if control := strings.IndexByte("tnrf", value[i]); control >= 0 {
				unit = uint16("\t\n\r\f"[control])
			} else if n, err := strconv.ParseUint(value[i+1:min(i+5, len(value))], 16, 16); unit == 'u' && err == nil {
				unit, i = uint16(n), i+4
			}
		}
		units = append(units, unit)
	}
	return string(utf16.Decode(units))
}
