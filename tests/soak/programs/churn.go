// Goroutines that are preempted by signals, a collector that gives memory back, and children.
package main

import (
	"fmt"
	"math/rand"
	"os/exec"
	"runtime/debug"
)

func lengthOf(block *[]byte) (length int) {
	defer func() {
		if recover() != nil {
			length = 1
		}
	}()
	return len(*block)
}

func work(seed int64, result chan<- int) {
	random := rand.New(rand.NewSource(seed))
	cache := map[int]*[]byte{}
	sum := 0
	for i := 0; i < 100000; i++ {
		key, block := random.Intn(2000), make([]byte, random.Intn(8000))
		sum += lengthOf(cache[key])
		cache[key] = &block
		if i%25000 == 0 {
			debug.FreeOSMemory()
		}
	}
	result <- sum
}

func main() {
	var results []chan int
	for seed := int64(0); seed < 8; seed++ {
		results = append(results, make(chan int))
		go work(seed, results[seed])
	}
	for _, result := range results {
		fmt.Println(exec.Command("sh", "-c", "exit 7").Run(), <-result)
	}
	fmt.Println("done")
}
