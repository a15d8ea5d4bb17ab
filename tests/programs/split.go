// Three functions with 60, 30 and 10% of the work, for ROUNDS rounds or until it is killed.
package main

import (
	"os"
	"strconv"
)

func mix(sum, i int) int { return sum*31 ^ i } // mix

//go:noinline
func spin(sum, count int) int {
	for i := 0; i < count; i++ {
		sum = mix(sum, i)
	}
	return sum
}

func large(sum int) int  { return spin(sum, 6_000_000) } // large
func medium(sum int) int { return spin(sum, 3_000_000) }
func small(sum int) int  { return spin(sum, 1_000_000) }

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	os.Stdout.WriteString("ready\n")
	sum := 1
	for round := 0; round < rounds; round++ {
		sum = small(medium(large(sum)))
	}
	os.Stdout.WriteString(strconv.Itoa(sum) + "\n")
}
