package main

import (
	"archive/zip"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/hadoop"
)

//go:embed Ballast.java
var ballastSource string

// collector makes a NameNode's JVM collect garbage for seconds on end.
type collector struct{ dir string }

// agentFlag builds the agent, and returns the JVM flag that loads it.
func (c collector) agentFlag() (string, error) {
	dist, err := hadoop.Fetch("")
	if err == nil {
		dist, err = dist.Compile("Ballast", ballastSource)
	}
	if err != nil {
		return "", err
	}
	path := filepath.Join(c.dir, "ballast.jar")
	file, err := os.Create(path)
	if err != nil {
		return "", err
	}
	jar := zip.NewWriter(file)
	manifest, err := jar.Create("META-INF/MANIFEST.MF")
	if err == nil {
		_, err = manifest.Write([]byte("Premain-Class: Ballast\n"))
	}
	classes := os.DirFS(dist.Classpath[len(dist.Classpath)-1])
	return "-javaagent:" + path + "=" + c.dir, errors.Join(err, jar.AddFS(classes), jar.Close(), file.Close())
}

// collect adds that many chunks to the heap, and returns how long a full collection then took.
func (c collector) collect(n *lab.Node, chunks int) (time.Duration, error) {
	request := filepath.Join(c.dir, strconv.Itoa(n.NameNodePid()))
	if err := errors.Join(os.WriteFile(request+".new", []byte(strconv.Itoa(chunks)), 0o644), os.Rename(request+".new", request)); err != nil {
		return 0, err
	}
	var text []byte
	began := time.Now()
	if err := proc.WaitFor("the collection", proc.Patience, func() (err error) {
		if text, err = os.ReadFile(request + ".took"); !n.NameNodeRunning() {
			return nil
		}
		return err
	}); err != nil {
		return 0, err
	}
	if text == nil {
		return 0, fmt.Errorf("the NameNode was killed %s into a collection", time.Since(began).Round(time.Millisecond))
	}
	millis, err := strconv.Atoi(string(text))
	return time.Duration(millis) * time.Millisecond, errors.Join(err, os.Remove(request+".took"))
}
