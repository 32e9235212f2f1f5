package inspect

import (
	"context"
	"errors"
	"time"

	"zkfc/failover"
	"zkfc/internal/codes"
	"zkfc/internal/wait"
	"zkfc/sharededits"
)

const (
	progressInterval = time.Second
	storageInterval  = 5 * time.Second
	// Timeout bounds one question.
	Timeout = 5 * time.Second
	// lockPatience is how long the namesystem lock may be held before it is reported as stuck.
	lockPatience = 10 * time.Second
)

// Run keeps the facts fresh until ctx ends. Each kind of question has its own goroutine, since any of them can hang.
func (i *Inspector) Run(ctx context.Context) {
	go i.poll(ctx, storageInterval, i.wakes[0], i.inspectStorage)
	go i.poll(ctx, storageInterval, i.wakes[1], i.inspectLock)
	i.poll(ctx, progressInterval, i.wakes[2], i.inspectProgress)
}

// poll asks a NameNode that is up once an interval, and sooner after a failure.
func (i *Inspector) poll(ctx context.Context, interval time.Duration, wake <-chan struct{}, inspect func(context.Context) error) {
	for delay := interval; wait.For(ctx, delay, wake); {
		delay = interval
		role := i.Facts().Role
		if role == "" || role == failover.Starting {
			continue
		}
		if inspect(ctx) != nil {
			delay = progressInterval
		}
	}
}

// ReadTxid asks the NameNode how far it has come in the edit log, and keeps the answer.
func (i *Inspector) ReadTxid(ctx context.Context) (int64, error) {
	update := i.about()
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	txid, err := i.config.RPC.TransactionID(ctx)
	if err == nil {
		update(func(f *Facts) { f.Txid, f.TxidKnown = txid, true })
	}
	return txid, err
}

func (i *Inspector) inspectProgress(ctx context.Context) error {
	update := i.about()
	applied, err := i.ReadTxid(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	safeMode, err := i.config.RPC.InSafeMode(ctx)
	if err == nil {
		update(func(f *Facts) { f.SafeMode = safeMode })
	}
	holder := i.config.OtherHolder()
	if holder == "" {
		return err
	}
	written := i.Facts().Log.LastTxid
	if i.config.SharedDir == "" {
		// A standby must not wait long here: its own facts go stale meanwhile.
		ask, cancel := context.WithTimeout(ctx, progressInterval)
		defer cancel()
		if written, err = i.config.Written(ask, holder); err != nil {
			return err
		}
		update(func(f *Facts) { f.Log.LastTxid = written })
	}
	i.post(failover.ProgressSeen{Applied: applied, Written: written})
	return nil
}

// inspectLock makes a call that needs the namesystem lock, which health checks do not.
func (i *Inspector) inspectLock(ctx context.Context) error {
	update := i.about()
	stuck := time.AfterFunc(lockPatience, func() {
		if i.config.Healthy() {
			codes.LockStuck.Log(i.config.Log, "the NameNode passes health checks, but its namesystem lock has been held for "+lockPatience.String())
			update(func(f *Facts) { f.LockStuck = true })
		}
	})
	// No timeout: each abandoned call would tie up another of the NameNode's handlers.
	info, err := i.config.RPC.NamespaceInfo(ctx)
	stuck.Stop()
	update(func(f *Facts) {
		f.LockStuck = false
		if err == nil {
			f.Identity = &sharededits.Identity{
				NamespaceID: info.NamespaceID, ClusterID: info.ClusterID, BlockPoolID: info.BlockPoolID, LayoutVersion: info.LayoutVersion,
			}
		}
	})
	return err
}

func (i *Inspector) inspectStorage(ctx context.Context) error {
	update := i.about()
	if i.config.SharedDir != "" && i.CheckSharedDirInUse(ctx).Code == failover.CodeUnchecked {
		return errors.New("the NameNode's storage is unchecked")
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	dataNodes, err := i.config.JMX.LiveDataNodes(ctx)
	if err != nil {
		return err
	}
	blocks, err := i.config.JMX.TotalBlocks(ctx)
	if err == nil {
		update(func(f *Facts) { f.LiveDataNodes, f.Blocks = dataNodes, blocks })
	}
	return err
}
