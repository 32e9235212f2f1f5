// Package stockclient runs Hadoop's own HA client, to measure the stall that
// applications see: its back-off makes that longer than the outage.
package stockclient

import (
	"bufio"
	"bytes"
	_ "embed"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

//go:embed StockClient.java
var source string

// Client is a JVM that makes a directory every 10 ms in the first nameservice.
type Client struct {
	process *proc.Process

	mu   sync.Mutex
	acks writer.Acks // Only their Done is set.
}

// Start returns after the client's first write. conf holds client settings on
// top of the cluster's.
func Start(c *lab.Cluster, conf lab.Conf) (*Client, error) {
	dist, err := c.Dist.Compile("StockClient", source)
	if err != nil {
		return nil, err
	}
	dist.StockJVM = false // It only waits for answers.
	dir, err := os.MkdirTemp(c.Dir, "client-")
	if err != nil {
		return nil, err
	}
	all := c.Conf()
	maps.Copy(all, conf)
	if err := lab.WriteConfDir(dir, all); err != nil {
		return nil, err
	}
	lines, stdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	client := &Client{}
	go client.record(lines)
	cmd := c.Java(dist, dir, "StockClient")
	cmd.Stdout = stdout
	if client.process, err = proc.Start(cmd, filepath.Join(dir, "client.log")); err != nil {
		return nil, err
	}
	if err := client.process.WaitReady("the stock client's first write", client.wroteAfter(time.Time{})); err != nil {
		client.Stop()
		return nil, err
	}
	return client, nil
}

func (c *Client) record(lines *os.File) {
	defer lines.Close()
	for scanner := bufio.NewScanner(lines); scanner.Scan(); {
		c.mu.Lock()
		c.acks = append(c.acks, writer.Ack{Done: time.Now()})
		c.mu.Unlock()
	}
}

func (c *Client) snapshot() writer.Acks {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.acks
}

func (c *Client) wroteAfter(t time.Time) func() error {
	return func() error {
		if len(c.snapshot().Since(t)) == 0 {
			return errors.New("it is stalled")
		}
		return nil
	}
}

// Stall is called once a fault that began at since is over. It waits up to
// limit for the client's next write and returns its longest wait. If the client
// is still stuck, recovered is false and the stall is the wait so far.
func (c *Client) Stall(since time.Time, limit time.Duration) (stall time.Duration, recovered bool) {
	recovered = proc.WaitFor("the stock client", limit, c.wroteAfter(time.Now())) == nil
	acks := c.snapshot()
	if !recovered {
		stall = time.Since(acks[len(acks)-1].Done)
	}
	return max(stall, acks.Gap(since)), recovered
}

// Pause stops the client, so that it sleeps through a time without an active.
func (c *Client) Pause() error { return c.process.Signal(syscall.SIGSTOP) }

// Resume returns after the next write of a paused client.
func (c *Client) Resume() error {
	if err := c.process.Signal(syscall.SIGCONT); err != nil {
		return err
	}
	// The answer to a call made before the pause may come first.
	for range 2 {
		if err := c.process.WaitReady("the stock client's next write", c.wroteAfter(time.Now())); err != nil {
			return err
		}
	}
	return nil
}

// BackOffs counts the sleeps between attempts that Hadoop's retry handler has logged.
func (c *Client) BackOffs() (int, error) {
	log, err := os.ReadFile(c.process.LogPath)
	return bytes.Count(log, []byte("after sleeping for")), err
}

// Stop kills the client.
func (c *Client) Stop() { c.process.Kill() }
