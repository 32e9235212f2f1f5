package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"
)

func TestParseQuorum(t *testing.T) {
	for text, want := range map[string]string{
		"a, b:2182 ,\n[::1],[::1]:5,": "[a:2181 b:2182 [::1]:2181 [::1]:5]",
		"a:1/hadoop/prod":             "[a:1]/hadoop/prod",
		"a/":                          "[a:2181]",
		"a:1;b:1":                     "with commas",
		"${ZK}:2181":                  "not set",
		"a:99999":                     "1 to 65535",
		":2181":                       "host:port",
		"a/x/":                        "chroot",
		" ":                           "names 0 servers",
	} {
		servers, chroot, err := ParseQuorum(text)
		if got := fmt.Sprint(servers) + chroot; got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestCredentialsParseAndStayHidden(t *testing.T) {
	acls, err := ParseACLs(" world:anyone:r ,\n digest:hdfs:hunter2=:cdrwa,auth::a")
	if err != nil || fmt.Sprint(acls) != "[world:anyone:r digest:hdfs:***:rwcda auth::a]" || acls[1].ID != "hdfs:hunter2=" || acls[1].Perms != 31 {
		t.Errorf("got %v, %v", acls, err)
	}
	auths, err := ParseAuth("digest:hdfs:hunter2")
	if err != nil || auths[0].Secret != "hdfs:hunter2" || strings.Contains(fmt.Sprintf("%v %+v %#v", auths, auths, auths), "hunter2") {
		t.Errorf("got %v, %v", auths, err)
	}
	_, noPerms := ParseACLs("world:anyone:r,digest:hdfs:hunter2")
	_, noID := ParseACLs("world:anyone:r,digest:hunter2")
	_, noScheme := ParseAuth("digest:hdfs:a,hunter2")
	for _, err := range []error{noPerms, noID, noScheme} {
		if err == nil || !strings.Contains(err.Error(), "entry 2") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v", err)
		}
	}
}

// TestDialExplainsEachServer uses servers that are no ZooKeeper at all.
func TestDialExplainsEachServer(t *testing.T) {
	cfg := Config{
		Servers: []string{"gone:1", "web:1"}, SessionTimeout: time.Hour, SessionTimeoutKey: "the.key", FailFast: true,
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			near, far := net.Pipe()
			switch address {
			case "gone:1":
				return nil, errors.New("no such host")
			case "hole:1":
				<-ctx.Done()
				return nil, ctx.Err()
			case "web:1":
				go func() {
					_, _ = far.Read(make([]byte, 100))
					_, _ = far.Write([]byte("HTTP"))
				}()
			}
			return near, nil
		},
	}
	wantFailure := func(ctx context.Context, parts ...string) {
		t.Helper()
		_, err := Dial(ctx, cfg)
		for _, part := range parts {
			if !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), part) {
				t.Errorf("got %v, want %q", err, part)
			}
		}
	}
	wantFailure(t.Context(), "gone:1: no such host", "web:1: the answer is not ZooKeeper's")

	cfg.Servers = []string{"frozen:1"}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	wantFailure(ctx, context.DeadlineExceeded.Error())

	cfg.Servers, cfg.SessionTimeout = []string{"hole:1"}, 10*time.Millisecond
	wantFailure(t.Context(), "the.key")
}
