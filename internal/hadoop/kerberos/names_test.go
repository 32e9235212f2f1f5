package kerberos

import (
	"testing"

	"github.com/go-krb5/krb5/types"

	"zkfc/internal/hadoop/ipc"
	"zkfc/internal/hadoop/kerberos/kerberostest"
)

func TestShortName(t *testing.T) {
	rules := must(ParseRules(kerberostest.SiteRules, "", kerberostest.Realm))(t)
	for name, want := range kerberostest.ShortNames {
		if got, err := rules.ShortName(name); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, want)
		}
	}
	if got, err := must(ParseRules("", "MIT", "A.TEST"))(t).ShortName("nn/h@B.TEST"); got != "nn/h@B.TEST" {
		t.Errorf("the MIT mechanism gave %q, %v", got, err)
	}
	for text, want := range map[string]string{"DEFAULT RULE:[x]": "RULE:[x]", "RULE:[1:$2]": "$0 to $1", "RULE:[1:$1]([)": "missing closing ]"} {
		_, err := ParseRules(text, "", "A.TEST")
		wantError(t, err, want)
	}
}

func TestExpandHost(t *testing.T) {
	for name, want := range map[string]string{"nn/_HOST@R": "nn/big.test@R", "nn/other@R": "nn/other@R", "_HOST@R": "_HOST@R"} {
		if got := ExpandHost(name, "Big.Test"); got != want {
			t.Errorf("%s became %s", name, got)
		}
	}
}

func TestAComponentCannotPoseAsTwo(t *testing.T) {
	_, err := fromLibrary(types.PrincipalName{NameString: []string{"nn/host"}}, "A.TEST")
	wantError(t, err, "separator")
}

func TestServerPrincipalCheck(t *testing.T) {
	login := offlineLogin(t, "alice")
	for _, c := range []struct {
		options       ClientOptions
		service, host string
		want          string
	}{
		{ClientOptions{ServerPrincipal: "nn/_HOST@B.TEST"}, "nn", "one", "nn/one@B.TEST"},
		{ClientOptions{ServerPrincipal: "nn/fixed"}, "nn", "fixed", "nn/fixed@A.TEST"},
		{ClientOptions{ServerPrincipal: "nn/fixed"}, "nn", "one", ""},
		{ClientOptions{ServerPrincipal: "nn/_HOST@A.TEST"}, "dn", "one", ""},
		{ClientOptions{}, "nn", "one", ""},
		{ClientOptions{ServerPattern: "*"}, "dn", "two", "dn/two@A.TEST"},
		{ClientOptions{ServerPattern: "{nn,hdfs}/t[!x]?@*"}, "hdfs", "two", "hdfs/two@A.TEST"},
		{ClientOptions{ServerPattern: "nn/*", ServerPrincipal: "dn/two"}, "dn", "two", ""},
	} {
		got, err := clientAuth{login, c.options}.trusted(t.Context(), ipc.ServerName{Service: c.service, Host: c.host, Address: "One:8020"})
		if (err != nil) != (c.want == "") || err == nil && got.String() != c.want {
			t.Errorf("%+v: got %v, %v", c, got, err)
		}
	}
}
