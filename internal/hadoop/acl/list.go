// Package acl decides who may call an RPC server, by Hadoop's rules.
package acl

import (
	"context"
	"slices"
	"strings"
)

// GroupsFunc lists a user's groups. An unknown user has none.
type GroupsFunc func(ctx context.Context, user string) ([]string, error)

// List is an access control list. The zero value holds nobody.
type List struct {
	everyone      bool
	users, groups []string
}

// Parse reads "user1,user2 group1,group2" or "*". The first space divides the
// two parts, so text must not be trimmed: " admins" names a group.
func Parse(text string) List {
	users, groups, _ := strings.Cut(text, " ")
	everyone := strings.TrimSpace(users) == "*" || strings.TrimSpace(groups) == "*"
	return List{everyone, commaList(users), commaList(groups)}
}

func commaList(text string) []string {
	var items []string
	for _, item := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Contains looks the user's groups up only if the answer depends on them.
func (l List) Contains(ctx context.Context, user string, groupsOf GroupsFunc) (bool, error) {
	if l.everyone || slices.Contains(l.users, user) {
		return true, nil
	}
	if len(l.groups) == 0 {
		return false, nil
	}
	groups, err := groupsOf(ctx, user)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(l.groups, group) }), nil
}
