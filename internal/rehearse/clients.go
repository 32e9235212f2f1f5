package rehearse

import (
	"fmt"
	"strconv"
	"time"

	"zkfc/internal/hadoop/conf"
	"zkfc/internal/terminal"
)

const (
	keyRPCTimeout     = "ipc.client.rpc-timeout.ms"
	keyPingInterval   = "ipc.ping.interval"
	keyConnectTimeout = "ipc.client.connect.timeout"
	keySleepBase      = "dfs.client.failover.sleep.base.millis"
	keySleepMax       = "dfs.client.failover.sleep.max.millis"
	keyMaxAttempts    = "dfs.client.failover.max.attempts"

	// stockPatience is about how long a stock client sleeps before it gives up on a call.
	stockPatience = 165 * time.Second
)

// ClientSettings returns the settings that keep a stock Java client's stall after
// a lost host within twice the lease.
//
// The client leaves the dead NameNode after one lease, about when the successor
// serves. If it comes too early, one more round costs it a connection attempt
// and two sleeps, which together stay under another lease. Since the sleeps are
// short, it gets enough attempts to be as patient as before.
func ClientSettings(lease time.Duration) []Property {
	longestSleep := max(min(lease/10, time.Second), time.Millisecond)
	return []Property{
		milliseconds(keyRPCTimeout, lease),
		milliseconds(keyPingInterval, lease), // The timeout is rounded up to a multiple of it.
		milliseconds(keyConnectTimeout, lease/4),
		milliseconds(keySleepBase, max(longestSleep/10, time.Millisecond)),
		milliseconds(keySleepMax, longestSleep),
		{keyMaxAttempts, strconv.FormatInt(int64(stockPatience/longestSleep), 10)},
	}
}

func milliseconds(key string, d time.Duration) Property {
	return Property{key, strconv.FormatInt(d.Milliseconds(), 10)}
}

// worstStall bounds a call's wait after a lost host; zero is no bound.
func worstStall(config *conf.Config, lease time.Duration) time.Duration {
	read := func(key string, stock time.Duration) time.Duration {
		if value := config.Get(key); value.IsSet {
			if d, err := value.Duration(time.Millisecond); err == nil {
				return d
			}
		}
		return stock
	}
	timeout, ping := read(keyRPCTimeout, 0), read(keyPingInterval, time.Minute)
	if timeout <= 0 {
		return 0
	}
	if ping > 0 && timeout > ping {
		timeout = (timeout + ping - 1) / ping * ping
	}
	// Each of the two sleeps is stretched by up to a half.
	return max(timeout, lease) + read(keyConnectTimeout, 20*time.Second) + 3*read(keySleepMax, 15*time.Second)
}

// CheckClientSettings warns if a Java client with config would hang for long after a lost host.
func (f *Findings) CheckClientSettings(config *conf.Config, lease time.Duration) {
	stall := worstStall(config, lease)
	if stall > 0 && stall <= 2*lease {
		f.OK(CheckClients, "a client with these files stalls for at most %s after a lost host", terminal.Duration(stall))
		return
	}
	wait := "for 2 minutes or more"
	if stall > 0 {
		wait = "for up to " + terminal.Duration(stall)
	}
	f.Add(Warning, CheckClients,
		fmt.Sprintf("after a lost host, a Java client with these files hangs %s, though a standby takes over in about %s", wait, terminal.Duration(lease)),
		fmt.Sprintf("Put this in the clients' hdfs-site.xml, not the servers'. Any Hadoop call that takes longer than %s is then given up and retried:", terminal.Duration(lease)),
		ClientSettings(lease)...)
}
