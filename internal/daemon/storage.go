package daemon

import (
	"context"
	"path/filepath"
	"time"

	"zkfc/failover"
	"zkfc/internal/hadoop/namenode"
)

// checkSharedDirInUse asks the NameNode whether it still uses the shared directory. One
// that has dropped it reports healthy, yet would go active without the edits. If it does
// not answer, the last verdict stands.
func (i *inspector) checkSharedDirInUse(ctx context.Context, limit time.Duration) (verdict failover.Reason) {
	update := i.about()
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	dirs, err := i.jmx.NameDirStatuses(ctx)
	update(func(f *facts) {
		switch {
		case f.storage.Code == failover.CodeEditsDropped:
			// dfs.namenode.name.dir.restore may list it again, but only a restart surely brings its journal back.
		case err == nil:
			if f.storage = droppedSharedDir(i.d.local.Journal.Dir, dirs); !f.storage.None() {
				i.d.log.Error(f.storage.Sentence, "code", f.storage.Code)
			}
		case f.storage.Code == failover.CodeUnchecked:
			f.storage = i.uncheckedStorage(err.Error())
		}
	})
	return i.current().storage
}

func (i *inspector) uncheckedStorage(why string) failover.Reason {
	if !i.d.config.FileJournal {
		return failover.Reason{}
	}
	return failover.Because(failover.CodeUnchecked, "the NameNode's web server (%s) has not said whether it uses the shared directory: %s",
		i.d.local.Self.WebURL, why)
}

func droppedSharedDir(shared string, dirs namenode.NameDirStatuses) failover.Reason {
	for dir := range dirs.Active {
		if filepath.Clean(dir) == filepath.Clean(shared) {
			return failover.Reason{}
		}
	}
	return failover.Because(failover.CodeEditsDropped, "the NameNode is not using the shared directory %s and would go active without "+
		"its edits; make the directory writable, then restart this NameNode", shared)
}
