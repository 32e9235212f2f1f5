// Package cli runs the haadmin binary's own commands against real NameNodes.
package cli
