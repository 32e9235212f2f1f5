package hadoop

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// cheapJVM trades peak speed for a quick, small start: a cluster shares two cores.
var cheapJVM = []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xms128m", "-Xmx1g"}

// Command prepares a Java program. confDir, which may be empty, holds its XML
// files and log4j.properties.
func (d *Dist) Command(confDir, mainClass string, args ...string) *exec.Cmd {
	classpath := d.Classpath
	flags := []string{"-Djava.net.preferIPv4Stack=true"}
	if !d.StockJVM {
		flags = append(flags, cheapJVM...)
	}
	if d.archive != "" {
		flags = append(flags, "-XX:SharedArchiveFile="+d.archive)
	}
	if confDir != "" {
		// Last, because a class archive is valid only if its jars come first.
		classpath = slices.Concat(classpath, []string{confDir})
		if log4j := filepath.Join(confDir, "log4j.properties"); exists(log4j) {
			flags = append(flags, "-Dlog4j.configuration=file:"+log4j)
		}
	}
	cmd := exec.Command(filepath.Join(d.JavaHome, "bin", "java"), slices.Concat(flags, d.JVMFlags, []string{mainClass}, args)...)
	// Hadoop looks up the name of every address; no attempts means that the
	// machine's DNS servers are never asked.
	cmd.Env = append(os.Environ(), "CLASSPATH="+strings.Join(classpath, ":"), "RES_OPTIONS=attempts:0")
	return cmd
}

// WithFlags returns a copy of d whose JVMs get these flags too.
func (d *Dist) WithFlags(flags ...string) *Dist {
	c := *d
	c.JVMFlags = slices.Concat(d.JVMFlags, flags)
	return &c
}

// Compile builds one Java source file, whose public class is called class, once
// for each text and JDK. It returns a copy of d that can run it.
func (d *Dist) Compile(class, source string) (*Dist, error) {
	name := fmt.Sprintf("java/%s-%s-%s-%.8x", class, d.Version, d.jdk.key(), sha256.Sum256([]byte(source)))
	dir, err := Cached(name, func(dir string) error {
		file := filepath.Join(dir, class+".java")
		if err := os.WriteFile(file, []byte(source), 0o644); err != nil {
			return err
		}
		return Run(exec.Command(filepath.Join(d.JavaHome, "bin", "javac"), "-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC",
			"-proc:none", "-encoding", "UTF-8", "-cp", strings.Join(d.Classpath, ":"), "-d", dir, file))
	})
	if err != nil {
		return nil, err
	}
	c := *d
	c.Classpath = slices.Concat(d.Classpath, []string{dir})
	return &c, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
