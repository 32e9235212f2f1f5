// Package kerberostest holds the names that both our rules and Hadoop's are tested on.
package kerberostest

// Realm is the default realm of these names.
const Realm = "A.TEST"

// SiteRules is a value of hadoop.security.auth_to_local.
const SiteRules = `
	RULE:[2:$1@$0](nn@A.TEST|jn@A.TEST)s/.*/hdfs/
	RULE:[1:$1@$0](.*@CORP.TEST)s/@.*///L
	RULE:[2:$1%$2](.*%admin)s/(.*)%(.*)/$1_$2/
	RULE:[1:$1](a\.b\.c)s/\./-/
	RULE:[1:$1](x\.y\.z)s/\./\$/g
	RULE:[2:$1/$2](keep/.*)
	DEFAULT`

// ShortNames gives what SiteRules make of each name; "" is a refusal.
var ShortNames = map[string]string{
	"nn/h@A.TEST": "hdfs", "xnn/h@A.TEST": "xnn", "Bob@CORP.TEST": "bob", "joe/admin@B.TEST": "joe_admin",
	"a.b.c@B.TEST": "a-b.c", "x.y.z@B.TEST": "x$y$z", "Plain": "Plain", "Al@A.TEST": "Al",
	"nn/h@B.TEST": "", "keep/h@A.TEST": "", "a/b/c@A.TEST": "", "a@b@A.TEST": "", "nn/h": "",
}
