package main

import (
	"fmt"
	"os"
	"time"

	"zkfc/internal/guard"
	"zkfc/internal/process"
	"zkfc/sharededits"
)

// lookPatience bounds the look at the edit log, whose mount may hang.
const lookPatience = 5 * time.Second

// seal deals with each NameNode that a dead guard has left suspended, as far as that can be
// done with no configuration: it is sealed, and killed if it has been replaced, which frees its clients.
func seal() error {
	abandoned, err := guard.SealAbandoned()
	for _, id := range abandoned {
		fmt.Fprintf(os.Stderr, "zkfc: the NameNode (%v) was suspended when its controller died. %s\n", id, killIfReplaced(id))
	}
	return err
}

// killIfReplaced says what has become of the NameNode.
func killIfReplaced(id process.Identity) string {
	const stays = "It stays suspended, and cannot write. Start zkfc: it resumes the NameNode, or kills it if another has taken over."
	nameNode, err := process.Open(id)
	if err != nil {
		return stays
	}
	defer nameNode.Close()
	replaced := make(chan bool, 1)
	go func() {
		certain, _ := sharededits.WriterReplaced(id.PID) // In doubt it lives.
		replaced <- certain
	}()
	select {
	case certain := <-replaced:
		if certain && nameNode.Kill() == nil {
			return "Another NameNode has taken over, so it was killed. Start it again."
		}
	case <-time.After(lookPatience):
	}
	return stays
}
