package main

// Nothing orders the two writes, so every process of a program that holds this
// file has a race.
func init() {
	var shared int
	done := make(chan struct{})
	go func() {
		shared++
		close(done)
	}()
	shared++
	<-done
}
