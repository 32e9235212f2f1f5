package acl

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"zkfc/internal/hadoop/ipc"
)

// Limits on group lookups.
const (
	GroupCacheTime     = 5 * time.Minute // Hadoop's default.
	MaxCachedUsers     = 1024
	GroupLookupTimeout = 10 * time.Second
)

// SystemGroups looks groups up with id(1), which unlike a static binary can
// ask sssd and LDAP. overrides is hadoop.user.group.static.mapping.overrides:
// "user1=group1,group2;user2=".
func SystemGroups(overrides string) GroupsFunc {
	fixed := map[string][]string{}
	for entry := range strings.SplitSeq(overrides, ";") {
		user, groups, _ := strings.Cut(entry, "=")
		fixed[strings.TrimSpace(user)] = commaList(groups)
	}
	system := cached(runID)
	return func(ctx context.Context, user string) ([]string, error) {
		if groups, ok := fixed[user]; ok {
			return groups, nil
		}
		return system(ctx, user)
	}
}

func cached(lookup GroupsFunc) GroupsFunc {
	type entry struct {
		groups  []string
		expires time.Time
	}
	var mu sync.Mutex
	entries := map[string]entry{}
	return func(ctx context.Context, user string) ([]string, error) {
		mu.Lock()
		known := entries[user]
		mu.Unlock()
		if time.Now().Before(known.expires) {
			return known.groups, nil
		}
		groups, err := lookup(ctx, user)
		if err != nil || len(groups) == 0 { // An account may be about to appear.
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		if len(entries) >= MaxCachedUsers {
			clear(entries)
		}
		entries[user] = entry{groups, time.Now().Add(GroupCacheTime)}
		return groups, nil
	}
}

func runID(ctx context.Context, user string) ([]string, error) {
	if _, err := strconv.ParseInt(strings.TrimSpace(user), 10, 64); err == nil {
		return nil, nil // id would take it for a uid, and "0" would have root's groups.
	}
	ctx, cancel := context.WithTimeout(ctx, GroupLookupTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "id", "-Gnz", "--", user) // -z, as names may hold spaces.
	cmd.Env = append(cmd.Environ(), "LC_ALL=C")
	output, err := cmd.Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed && exit.Exited() {
		// It also fails, having listed the rest, over a group that has no name.
		if len(output) > 0 || bytes.Contains(exit.Stderr, []byte("no such user")) {
			err = nil
		} else {
			err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(exit.Stderr))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("looking up the groups of %q with id: %w", user, ipc.Explain(ctx, err))
	}
	return strings.FieldsFunc(string(output), func(r rune) bool { return r == 0 }), nil
}
