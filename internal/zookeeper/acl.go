package zookeeper

import (
	"fmt"
	"strings"
)

// Perms is a set of rights on a znode.
type Perms int32

// The rights, with ZooKeeper's bit values.
const (
	PermRead Perms = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// permLetters has the letter of each right, lowest bit first.
const permLetters = "rwcda"

func (p Perms) String() string {
	var letters []byte
	for bit := range len(permLetters) {
		if p&(1<<bit) != 0 {
			letters = append(letters, permLetters[bit])
		}
	}
	return string(letters)
}

// ACL grants rights to one identity.
type ACL struct {
	Perms  Perms
	Scheme string
	ID     string
}

// String hides a digest's password hash, which could be cracked offline.
func (a ACL) String() string {
	id := a.ID
	if a.Scheme == "digest" {
		user, _, _ := strings.Cut(id, ":")
		id = user + ":" + hidden
	}
	return a.Scheme + ":" + id + ":" + a.Perms.String()
}

// ParseACLs reads Hadoop's comma list of scheme:id:perms. Errors give an entry's
// position and not its text, which may hold a password's hash.
func ParseACLs(text string) ([]ACL, error) {
	var acls []ACL
	for i, entry := range splitList(text) {
		first, last := strings.IndexByte(entry, ':'), strings.LastIndexByte(entry, ':')
		if first <= 0 || first == last {
			return nil, fmt.Errorf("ACL entry %d is not of the form scheme:id:perms", i+1)
		}
		acl := ACL{Scheme: entry[:first], ID: entry[first+1 : last]}
		for _, letter := range entry[last+1:] {
			bit := strings.IndexRune(permLetters, letter)
			if bit < 0 {
				return nil, fmt.Errorf("ACL entry %d must end in permissions made of the letters %s", i+1, permLetters)
			}
			acl.Perms |= 1 << bit
		}
		acls = append(acls, acl)
	}
	return acls, nil
}

const hidden = "***"

// Auth is a credential, such as scheme "digest" with the secret "user:password".
type Auth struct {
	Scheme string
	Secret string `json:"-"`
}

// String hides the secret.
func (a Auth) String() string { return a.Scheme + ":" + hidden }

// GoString hides the secret.
func (a Auth) GoString() string { return a.String() }

// ParseAuth reads Hadoop's comma list of scheme:secret. Errors hold none of the text.
func ParseAuth(text string) ([]Auth, error) {
	var auths []Auth
	for i, entry := range splitList(text) {
		scheme, secret, found := strings.Cut(entry, ":")
		if !found || scheme == "" {
			return nil, fmt.Errorf("auth entry %d is not of the form scheme:secret", i+1)
		}
		auths = append(auths, Auth{Scheme: scheme, Secret: secret})
	}
	return auths, nil
}
