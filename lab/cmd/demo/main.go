// Demo starts a real HDFS pair, kills the active NameNode under a writer, and
// shows the takeover.
package main

import (
	"fmt"
	"log"
	"time"

	"zkfc/internal/testkit/proc"
	"zkfc/lab"
	"zkfc/lab/writer"
)

const writeFor = 2 * time.Second

func main() {
	log.SetFlags(0)
	fmt.Println("Starting 2 NameNodes under zkfc, a DataNode, 3 ZooKeepers, and 2 DNS and 2 NTP servers...")
	options := lab.Options{DataNodes: 1}
	options.ZooKeeper.Size = 3
	c, err := lab.Start(options)
	if err != nil {
		log.Fatal(err)
	}
	if err = show(c); err != nil {
		err = fmt.Errorf("%w\n%s", err, c.LogTails())
	}
	c.Close()
	if err != nil {
		log.Fatal(err)
	}
}

func show(c *lab.Cluster) error {
	old, err := c.WaitActive()
	if err != nil {
		return err
	}
	successor := old.Peer()
	if err := proc.WaitFor(successor.Name+" to be ready", proc.Patience, successor.Ready); err != nil {
		return err
	}
	status := c.HAAdmin(lab.Ours, "", "status")
	fmt.Printf("\n$ haadmin status\n%s%s\n", status.Stdout, status.Stderr)
	w, err := writer.Start(c)
	if err != nil {
		return err
	}
	defer w.Stop()
	fmt.Printf("Making a directory every %s on both NameNodes; %s is active.\n", writer.Interval, old)
	if _, err := w.WaitAck(old, time.Now()); err != nil {
		return err
	}
	time.Sleep(writeFor)

	fmt.Printf("Killing %s's NameNode (kill -9 %d).\n\n", old, old.NameNodePid())
	killed := time.Now()
	old.KillNameNode()
	if _, err := w.WaitAck(successor, killed); err != nil {
		return err
	}
	takeover, err := successor.LastTakeover()
	if err != nil {
		return err
	}
	fmt.Println(takeover.Reason.Sentence)
	for _, phase := range takeover.Phases {
		fmt.Printf("  %-10s %s\n", phase.Name, milliseconds(phase.Took))
	}
	fmt.Printf("  %-10s %s\n\n", "total", milliseconds(takeover.Took()))

	time.Sleep(writeFor)
	w.Stop()
	gap, _ := w.Acks().Handover(old, killed)
	fmt.Printf("No write was acknowledged for %d ms, from %s's last to %s's first.\n", gap.Milliseconds(), old, successor)
	verdict, err := w.Check(successor)
	if err != nil {
		return err
	}
	fmt.Println(verdict)
	return verdict.Err()
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%7.1f ms", d.Seconds()*1000) }
