// Package launcher tests the shell profile that makes Hadoop's hdfs script run
// our programs: alone, and under "make test-launcher" with Apache's own scripts.
package launcher
