//go:build integration

package main

import (
	"testing"

	"zkfc/lab/hadoop"
)

func TestJobRidesThroughTwoFailovers(t *testing.T) {
	if err := run(hadoop.DefaultVersion); err != nil {
		t.Fatal(err)
	}
}
