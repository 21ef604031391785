// Grows the Go heap from a goroutine.
package main

var kept []byte

//go:noinline
func keep() {
	kept = make([]byte, 200<<20)
}

//go:noinline
func worker(done chan bool) {
	keep()
	done <- true
}

func main() {
	done := make(chan bool)
	go worker(done)
	<-done
}
