// Package monitoring tests the alert rules, the dashboard and the status page
// with a real Prometheus, a real browser and a real cluster.
package monitoring
