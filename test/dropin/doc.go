// Package dropin holds the tests that put our zkfc and haadmin in the place of
// Apache's on real clusters: secured, in every topology, and mixed with Apache's.
// They need the build tag integration.
package dropin
