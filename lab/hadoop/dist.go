// Package hadoop fetches unmodified Hadoop from Maven Central and runs its programs.
package hadoop

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// DefaultVersion is used unless the caller or $ZKFC_HADOOP names another.
const DefaultVersion = "3.5.0"

// Main classes.
const (
	NameNode    = "org.apache.hadoop.hdfs.server.namenode.NameNode"
	DataNode    = "org.apache.hadoop.hdfs.server.datanode.DataNode"
	JournalNode = "org.apache.hadoop.hdfs.qjournal.server.JournalNode"
	ZKFC        = "org.apache.hadoop.hdfs.tools.DFSZKFailoverController"
	HAAdmin     = "org.apache.hadoop.hdfs.tools.DFSHAAdmin"
	DFSAdmin    = "org.apache.hadoop.hdfs.tools.DFSAdmin"
	FsShell     = "org.apache.hadoop.fs.FsShell"
	ZooKeeper   = "org.apache.zookeeper.server.quorum.QuorumPeerMain"
)

var versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+$`)

// Dist is one Hadoop release and the JDK that runs it.
type Dist struct {
	Version   string
	Dir       string   // In the cache; the jars are in its lib.
	JavaHome  string   // Of a JDK that suits this release.
	Classpath []string // The jars, then directories.
	JVMFlags  []string // Given to every JVM, after the lab's own.
	StockJVM  bool     // Keeps the JVM's own choice of compilers, collector and heap.

	jdk     jdk
	archive string // Of parsed classes; empty on JDK 8.
}

// Fetch returns a release, downloading it on first use. An empty version means
// $ZKFC_HADOOP, or else DefaultVersion.
func Fetch(version string) (*Dist, error) {
	version, err := chooseVersion(version)
	if err != nil {
		return nil, err
	}
	java, err := findJDK(version)
	if err != nil {
		return nil, err
	}
	dir, err := Cached("hadoop-"+version, func(dir string) error { return download(version, dir) })
	if err != nil {
		return nil, err
	}
	jars, err := filepath.Glob(filepath.Join(dir, "lib", "*.jar"))
	if err != nil {
		return nil, err
	}
	d := &Dist{Version: version, Dir: dir, JavaHome: java.home, jdk: java, Classpath: append(jars, filepath.Join(dir, "resources"))}
	if java.release > 8 {
		if d.archive, err = d.classArchive(); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func chooseVersion(version string) (string, error) {
	version = cmp.Or(version, os.Getenv("ZKFC_HADOOP"), DefaultVersion)
	if !versionPattern.MatchString(version) {
		return "", fmt.Errorf("%q is not a Hadoop version such as %s", version, DefaultVersion)
	}
	return version, nil
}

func download(version, dir string) error {
	fmt.Fprintf(os.Stderr, "lab: fetching Hadoop %s into %s\n", version, dir)
	pom := "<project><modelVersion>4.0.0</modelVersion><groupId>zkfc</groupId><artifactId>lab</artifactId>" +
		"<version>1</version><packaging>pom</packaging><dependencies>\n"
	for _, artifact := range []string{"common", "hdfs", "hdfs-client", "mapreduce-client-common"} {
		pom += fmt.Sprintf("<dependency><groupId>org.apache.hadoop</groupId><artifactId>hadoop-%s</artifactId>"+
			"<version>%s</version></dependency>\n", artifact, version)
	}
	if err := os.WriteFile(filepath.Join(dir, "pom.xml"), []byte(pom+"</dependencies></project>\n"), 0o644); err != nil {
		return err
	}
	// The daemons insist on web pages that the jars leave out.
	for _, app := range []string{"hdfs", "datanode", "journal", "static"} {
		if err := os.MkdirAll(filepath.Join(dir, "resources", "webapps", app), 0o755); err != nil {
			return err
		}
	}
	mvn := exec.Command("mvn", "-B", "-q", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib")
	mvn.Dir = dir
	return Run(mvn)
}

// IsVersion2 reports that $ZKFC_HADOOP asks for Hadoop 2, which lacks some of what the tests try.
func IsVersion2() bool { return strings.HasPrefix(os.Getenv("ZKFC_HADOOP"), "2.") }
