package hadoop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"zkfc/internal/testkit/proc"
)

// classArchive returns an AppCDS archive of the classes that Hadoop's programs
// load, which spares each JVM parsing and verifying them. It holds for one JDK.
func (d *Dist) classArchive() (string, error) {
	dir, err := Cached(filepath.Join(filepath.Base(d.Dir), "archive-"+d.jdk.key()), d.buildArchive)
	return filepath.Join(dir, "classes.jsa"), err
}

func (d *Dist) buildArchive(dir string) error {
	fmt.Fprintf(os.Stderr, "lab: archiving the classes of Hadoop %s for the JDK in %s\n", d.Version, d.JavaHome)
	if err := d.rehearse(dir); err != nil {
		return err
	}
	lists, err := filepath.Glob(filepath.Join(dir, "*.classes"))
	if err != nil {
		return err
	}
	var all strings.Builder
	seen := map[string]bool{}
	for _, list := range lists {
		text, err := os.ReadFile(list)
		if err != nil {
			return err
		}
		for line := range strings.Lines(string(text)) {
			complete := strings.HasSuffix(line, "\n") // A killed JVM leaves half a line.
			line, _, _ = strings.Cut(strings.TrimSpace(line), " id: ")
			if complete && !seen[line] {
				seen[line] = true
				all.WriteString(line + "\n")
			}
		}
	}
	list := filepath.Join(dir, "all")
	if err := os.WriteFile(list, []byte(all.String()), 0o644); err != nil {
		return err
	}
	jars := d.Classpath[:len(d.Classpath)-1]
	return Run(exec.Command(filepath.Join(d.JavaHome, "bin", "java"), "-Xshare:dump", "-XX:+UseSerialGC",
		"-XX:SharedClassListFile="+list, "-XX:SharedArchiveFile="+filepath.Join(dir, "classes.jsa"), "-cp", strings.Join(jars, ":")))
}

// rehearse runs a NameNode, a client and ZooKeeper, each listing its classes in dir.
func (d *Dist) rehearse(dir string) error {
	ports, err := proc.FreePorts(3)
	if err != nil {
		return err
	}
	address := func(i int) string { return fmt.Sprint("127.0.0.1:", ports[i]) }
	if err := d.format(dir); err != nil {
		return err
	}
	if err := WriteXML(filepath.Join(dir, "core-site.xml"), map[string]string{"fs.defaultFS": "hdfs://" + address(0)}); err != nil {
		return err
	}
	zooCfg := filepath.Join(dir, "zoo.cfg")
	if err := os.WriteFile(zooCfg, fmt.Appendf(nil, "dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%d\nadmin.enableServer=false\n", dir, ports[2]), 0o644); err != nil {
		return err
	}
	listing := func(class string, args ...string) *exec.Cmd {
		return d.WithFlags("-XX:DumpLoadedClassList="+filepath.Join(dir, class+".classes")).Command(dir, class, args...)
	}
	for addr, cmd := range map[string]*exec.Cmd{
		address(0): listing(NameNode, "-Ddfs.namenode.http-address="+address(1)),
		address(2): listing(ZooKeeper, zooCfg),
	} {
		server, err := proc.Start(cmd, filepath.Join(dir, "servers.log"))
		if err != nil {
			return err
		}
		defer server.Kill()
		if err := server.WaitReady(addr, proc.Listening(addr)); err != nil {
			return err
		}
	}
	if err := Run(listing(FsShell, "-mkdir", "/rehearsal")); err != nil {
		return err
	}
	return Run(listing("org.apache.zookeeper.ZooKeeperMain", "-server", address(2), "ls", "/"))
}
