// keep MIB [PROFILE]: keeps that much among short-lived garbage, between two lines of input.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
)

var kept [][]byte
var garbage []byte

//go:noinline
func filled() []byte {
	block := make([]byte, 1<<16)
	for i := 0; i < len(block); i += 1 << 10 {
		block[i] = 1
	}
	return block
}

func main() {
	input := bufio.NewReader(os.Stdin)
	wait := func() {
		fmt.Println("pid", os.Getpid())
		input.ReadByte()
	}
	mib, _ := strconv.Atoi(os.Args[1])
	wait()
	for i := 0; i < mib*16; i++ {
		garbage = filled()
		kept = append(kept, filled())
	}
	if len(os.Args) > 2 {
		profile, _ := os.Create(os.Args[2])
		runtime.GC()
		pprof.WriteHeapProfile(profile)
	}
	wait()
}
