package connect_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"zkfc/internal/connect/connecttest"
	"zkfc/internal/fence"
	"zkfc/internal/hadoop/ipc"
)

type keys = map[string]string

func TestAdministratorsAndPolicyGuardEveryProtocol(t *testing.T) {
	dir := t.TempDir()
	policy := `<configuration><property name="security.zkfc.protocol.acl.blocked" value="mallory"/></configuration>`
	if err := os.WriteFile(filepath.Join(dir, "hadoop-policy.xml"), []byte(policy), 0o644); err != nil {
		t.Fatal(err)
	}
	options := connecttest.Serve(t, connecttest.LoadLocal(t, dir, keys{
		"hadoop.security.authorization":              "true",
		"dfs.cluster.administrators":                 " operators",
		"hadoop.user.group.static.mapping.overrides": "alice=operators;mallory=operators;bob=;hdfs=",
	}, keys{"HADOOP_USER_NAME": "hdfs"}))
	for user, refusal := range (keys{"hdfs": "", "alice": "", "bob": ipc.ClassAccessControl, "mallory": ipc.ClassAuthorization}) {
		connecttest.ExpectAccess(t, user, connecttest.LoadLocal(t, dir, nil, keys{"HADOOP_USER_NAME": user}), options, refusal)
	}
}

func TestZooKeeper(t *testing.T) {
	jaasFile := filepath.Join(t.TempDir(), "jaas.conf")
	section := `Client { org.apache.zookeeper.server.auth.DigestLoginModule required username="u" password="p"; };`
	if err := os.WriteFile(jaasFile, []byte(section), 0o600); err != nil {
		t.Fatal(err)
	}
	local := connecttest.LoadLocal(t, "", keys{"ha.zookeeper.auth.ns": "digest:u:p", "java.security.auth.login.config": jaasFile}, nil)
	config, err := connecttest.Controller(t, local).ZooKeeper(local.Self)
	if err != nil || config.Chroot != "/chroot" || len(config.Auth) != 1 || len(config.ACL) != 1 || config.SASL == nil {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestErrorsNameTheKeyAndHideSecrets(t *testing.T) {
	for key, value := range (keys{"ha.zookeeper.auth": "hunter2", "ha.zookeeper.acl": "digest:u:hunter2", "dfs.ha.fencing.methods": "shell(ipmi -P hunter2"}) {
		local := connecttest.LoadLocal(t, "", keys{"dfs.ha.fencing.methods": "sshfence", key: value}, nil)
		c := connecttest.Controller(t, local)
		_, zkErr := c.ZooKeeper(local.Self)
		_, fenceErr := c.Fencer(local.Peers[0])
		if err := errors.Join(zkErr, fenceErr); err == nil || !strings.HasPrefix(err.Error(), key) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestMissingFencingIsRecognisable(t *testing.T) {
	local := connecttest.LoadLocal(t, "", nil, nil)
	if _, err := connecttest.Controller(t, local).Fencer(local.Peers[0]); !errors.Is(err, fence.ErrNoMethods) {
		t.Errorf("got %v", err)
	}
}
