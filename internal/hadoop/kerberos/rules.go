package kerberos

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// SimpleAuthRules are Hadoop's rules when Kerberos is off and none are set.
const SimpleAuthRules = "RULE:[1:$1] RULE:[2:$1]"

// Rules maps principals to user names, as hadoop.security.auth_to_local does.
type Rules struct {
	rules        []rule
	defaultRealm string
	mit          bool
}

type rule struct {
	isDefault   bool
	components  int
	format      string
	match, from *regexp.Regexp
	to          string
	global      bool
	lower       bool
}

// ParseRules takes the values of hadoop.security.auth_to_local (empty means
// DEFAULT) and of its .mechanism (hadoop, mit or empty).
func ParseRules(text, mechanism, defaultRealm string) (*Rules, error) {
	mechanism = strings.ToLower(strings.TrimSpace(mechanism))
	if mechanism != "" && mechanism != "hadoop" && mechanism != "mit" {
		return nil, fmt.Errorf("hadoop.security.auth_to_local.mechanism is %q, not hadoop or mit", mechanism)
	}
	syntax := regexp.MustCompile(`^(?:DEFAULT|RULE:\[(\d{1,3}):([^\]]*)\](\([^)]*\))?(s/([^/]*)/([^/]*)/(g)?)?)/?(L)?\s*`)
	r := &Rules{defaultRealm: defaultRealm, mit: mechanism == "mit"}
	for rest := cmp.Or(strings.TrimSpace(text), "DEFAULT"); rest != ""; {
		parts := syntax.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf("hadoop.security.auth_to_local: no rule can be read at %.60q", rest)
		}
		parsed, err := newRule(parts)
		if err != nil {
			return nil, fmt.Errorf("hadoop.security.auth_to_local: %s: %w", strings.TrimSpace(parts[0]), err)
		}
		r.rules = append(r.rules, parsed)
		rest = rest[len(parts[0]):]
	}
	return r, nil
}

func newRule(parts []string) (r rule, err error) {
	if parts[1] == "" {
		return rule{isDefault: true}, nil
	}
	r = rule{format: parts[2], to: goReplacement(parts[6]), global: parts[7] != "", lower: parts[8] != ""}
	r.components, _ = strconv.Atoi(parts[1])
	if _, err := fillFormat(r.format, make([]string, r.components+1)); err != nil {
		return r, err
	}
	if match := parts[3]; match != "" {
		r.match, err = regexp.Compile("^(?:" + match[1:len(match)-1] + ")$")
		if err != nil {
			return r, err
		}
	}
	if parts[4] != "" {
		r.from, err = regexp.Compile(parts[5])
	}
	return r, err
}

// goReplacement translates Java's replacement text, where $1x is a group and
// then a letter, and a backslash quotes.
func goReplacement(java string) string {
	return regexp.MustCompile(`\\.|\$\d`).ReplaceAllStringFunc(java, func(item string) string {
		if item[0] == '$' {
			return "${" + item[1:] + "}"
		}
		return strings.ReplaceAll(item[1:], "$", "$$")
	})
}

// fillFormat replaces $0 with the realm, and $1 and up with the components.
func fillFormat(format string, values []string) (string, error) {
	pieces := strings.Split(format, "$")
	for i, piece := range pieces[1:] {
		rest := strings.TrimLeft(piece, "0123456789")
		index, err := strconv.Atoi(piece[:len(piece)-len(rest)])
		if err != nil || index >= len(values) {
			return "", fmt.Errorf("format %q may use only $0 to $%d", format, len(values)-1)
		}
		pieces[i+1] = values[index] + rest
	}
	return strings.Join(pieces, ""), nil
}

// ShortName applies the first rule that fits. It suits ipc.ServerOptions.ShortName.
func (r *Rules) ShortName(name string) (string, error) {
	p, err := parsePrincipal(name)
	if err != nil {
		return "", err
	}
	if p.host == "" && p.realm == "" {
		return name, nil
	}
	for _, rule := range r.rules {
		user, fits := rule.apply(p, r.defaultRealm)
		if !fits {
			continue
		}
		if !r.mit && strings.ContainsAny(user, "/@") {
			return "", fmt.Errorf("hadoop.security.auth_to_local maps %s to %q, which is not a plain user name", name, user)
		}
		return user, nil
	}
	if r.mit {
		return name, nil
	}
	return "", fmt.Errorf("no rule of hadoop.security.auth_to_local fits %s", name)
}

func (r rule) apply(p principal, defaultRealm string) (user string, fits bool) {
	if r.isDefault {
		return p.name, p.realm != "" && p.realm == defaultRealm
	}
	if len(p.components()) != r.components {
		return "", false
	}
	user, _ = fillFormat(r.format, append([]string{p.realm}, p.components()...)) // Checked by newRule.
	if r.match != nil && !r.match.MatchString(user) {
		return "", false
	}
	if r.global {
		user = r.from.ReplaceAllString(user, r.to)
	} else if r.from != nil {
		if at := r.from.FindStringSubmatchIndex(user); at != nil {
			user = user[:at[0]] + string(r.from.ExpandString(nil, r.to, user, at)) + user[at[1]:]
		}
	}
	if r.lower {
		user = strings.ToLower(user)
	}
	return user, true
}
