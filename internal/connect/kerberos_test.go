//go:build integration

package connect

import (
	"testing"

	"zkfc/internal/hadoop/ipc"
	"zkfc/lab/kdc"
)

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
	options := serve(t, loadLocal(t, "", secured, nil))
	peer := keys{keytabVariable: keytab, principalVariable: realm.Principal("nn/two.test")}
	expectAccess(t, "the peer's keytab", loadLocal(t, "", secured, peer), options, "")
	for user, refusal := range (keys{"alice": "", "bob": ipc.ClassAccessControl}) {
		expectAccess(t, user, loadLocal(t, "", secured, keys{"KRB5CCNAME": must(realm.Kinit(user))}), options, refusal)
	}
}
