//go:build integration

package connect_test

import (
	"testing"

	"zkfc/internal/connect/connecttest"
	"zkfc/internal/hadoop/ipc"
	"zkfc/lab/kdc"
)

type keys = map[string]string

func TestKerberosLogins(t *testing.T) {
	realm, err := kdc.New(t.TempDir(), kdc.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(realm.Stop)
	must := func(path string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return path
	}
	keytab := must(realm.Keytab("nn.keytab", "nn/one.test", "nn/two.test"))
	secured := keys{
		"hadoop.security.authentication":             "kerberos",
		"hadoop.rpc.protection":                      "privacy",
		"hadoop.security.auth_to_local":              "\n RULE:[2:$1](nn)s/.*/hdfs/\n DEFAULT\n",
		"hadoop.user.group.static.mapping.overrides": "alice=;bob=",
		"dfs.namenode.kerberos.principal":            realm.Principal("nn/_HOST"),
		"dfs.namenode.keytab.file":                   keytab,
		"dfs.cluster.administrators":                 "alice",
		"java.security.krb5.conf":                    realm.ConfPath,
	}
	options := connecttest.Serve(t, connecttest.LoadLocal(t, "", secured, nil))
	peer := keys{"KRB5KEYTAB": keytab, "KRB5PRINCIPAL": realm.Principal("nn/two.test")}
	connecttest.ExpectAccess(t, "the peer's keytab", connecttest.LoadLocal(t, "", secured, peer), options, "")
	for user, refusal := range (keys{"alice": "", "bob": ipc.ClassAccessControl}) {
		connecttest.ExpectAccess(t, user, connecttest.LoadLocal(t, "", secured, keys{"KRB5CCNAME": must(realm.Kinit(user))}), options, refusal)
	}
}
