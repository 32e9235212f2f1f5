package kerberos

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-krb5/krb5/iana/nametype"
	"github.com/go-krb5/krb5/types"
)

const hostPlaceholder = "_HOST"

// principal is a name of the forms that Hadoop knows: name[/host][@REALM].
type principal struct{ name, host, realm string }

func parsePrincipal(text string) (principal, error) {
	var p principal
	local, realm, _ := strings.Cut(text, "@")
	p.name, p.host, _ = strings.Cut(local, "/")
	p.realm = realm
	if p.name == "" || strings.ContainsAny(p.host+p.realm, "/@") || p.String() != text {
		return principal{}, fmt.Errorf("%q is not a Kerberos principal of the form name[/host][@REALM]", text)
	}
	return p, nil
}

// fromLibrary refuses names whose text would read as some other principal.
func fromLibrary(name types.PrincipalName, realm string) (principal, error) {
	p, err := parsePrincipal(name.PrincipalNameString() + "@" + realm)
	if err == nil && !slices.Equal(p.components(), name.NameString) {
		return principal{}, fmt.Errorf("principal %q has a separator inside a component", p)
	}
	return p, err
}

func (p principal) components() []string {
	if p.host == "" {
		return []string{p.name}
	}
	return []string{p.name, p.host}
}

func (p principal) library() types.PrincipalName {
	return types.PrincipalName{NameType: nametype.KRB_NT_PRINCIPAL, NameString: p.components()}
}

func (p principal) String() string {
	text := strings.Join(p.components(), "/")
	if p.realm != "" {
		text += "@" + p.realm
	}
	return text
}

// ticketGranting names the service that issuer runs for access to realm.
func ticketGranting(realm, issuer string) principal { return principal{"krbtgt", realm, issuer} }

// ExpandHost puts the lower-cased host in place of _HOST in service/_HOST@REALM.
// Any other name comes back as it is.
func ExpandHost(name, host string) string {
	p, err := parsePrincipal(name)
	if err != nil || p.host != hostPlaceholder {
		return name
	}
	p.host = strings.ToLower(strings.TrimSuffix(host, "."))
	return p.String()
}
