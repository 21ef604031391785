// leakPath never frees its C strings, tidyPath does, and hoard fills Go's own heap.
package main

// #include <stdlib.h>
import "C"

import (
	"strings"
	"sync"
	"unsafe"
)

var kept [][]byte

//go:noinline
func leakPath(text string) {
	C.CString(text)
}

//go:noinline
func tidyPath(text string) {
	C.free(unsafe.Pointer(C.CString(text)))
}

// Each level makes the goroutine's stack longer, until the runtime moves it.
//
//go:noinline
func descend(levels int, text string) {
	var room [512]byte
	leakPath(text)
	tidyPath(text)
	if levels > 1 {
		descend(levels-1, text+string(room[:0]))
	}
}

//go:noinline
func hoard() {
	kept = append(kept, []byte(strings.Repeat("x", 64<<20)))
}

func main() {
	var workers sync.WaitGroup
	text := strings.Repeat("x", 999)
	for worker := 0; worker < 4; worker++ {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for round := 0; round < 50; round++ {
				descend(20, text)
			}
		}()
	}
	workers.Wait()
	hoard()
}
