// Fetch puts a Hadoop release in the lab's cache: the one that $ZKFC_HADOOP
// names, or the default.
package main

import (
	"flag"
	"fmt"
	"log"

	"zkfc/lab/hadoop"
)

func main() {
	jdk := flag.Bool("jdk", false, "fetch only the best JDK for it; if that cannot be done, print the releases of Java worth installing, best first")
	flag.Parse()
	if *jdk {
		missing, err := hadoop.InstallBestJDK("")
		if err != nil {
			log.Fatal(err)
		}
		for _, release := range missing {
			fmt.Println(release)
		}
		return
	}
	if _, err := hadoop.Fetch(""); err != nil {
		log.Fatal(err)
	}
}
