// Fetch puts a Hadoop release in the lab's cache: the one that $ZKFC_HADOOP
// names, or the default.
package main

import (
	"log"

	"zkfc/lab/hadoop"
)

func main() {
	if _, err := hadoop.Fetch(""); err != nil {
		log.Fatal(err)
	}
}
