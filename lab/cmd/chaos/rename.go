package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"zkfc/lab"
	"zkfc/sharededits"
	"zkfc/sharededits/editstest"
)

// lateRename kills the active as if in a roll, just after it has created the next segment. Once a
// successor serves, the rename lands with which an earlier recovery would have set that empty file aside.
func lateRename() fault {
	var empty string
	inject := func(c *lab.Cluster, _ *lab.Node) error {
		active, err := c.WaitActive()
		if err != nil {
			return err
		}
		for _, peer := range active.Peers() { // So that nobody takes over before the files are as wanted.
			err = errors.Join(err, peer.StopController())
		}
		active.KillNameNode()
		if err == nil {
			empty, err = beginEmptySegment(active.SharedDir)
		}
		for _, peer := range active.Peers() {
			err = errors.Join(err, peer.StartController(lab.Ours))
		}
		return err
	}
	undo := func(c *lab.Cluster, _ *lab.Node) error {
		if _, err := c.WaitActive(); err != nil {
			return err
		}
		if err := os.Rename(empty, empty+".empty"); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(errors.New("the late rename took the successor's segment"), err)
		}
		return nil
	}
	return fault{name: "shared-late-rename", weight: 1, inject: inject, undo: undo}
}

// beginEmptySegment finalizes the open segment, and returns the path of the empty one after it.
func beginEmptySegment(shared string) (string, error) {
	report, err := sharededits.Verify(shared)
	if err != nil {
		return "", err
	}
	path := func(name string) string { return filepath.Join(shared, "current", name) }
	open := report.Segments[len(report.Segments)-1]
	if err := os.Rename(path(open.Name), path(editstest.FinalizedName(open.FirstTxID, report.LastTxID))); err != nil {
		return "", err
	}
	empty := path(editstest.InProgressName(report.LastTxID + 1))
	return empty, os.WriteFile(empty, nil, 0o644)
}
