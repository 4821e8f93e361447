package providertest

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Alive returns those of the process ids in a file that still run, in order.
func Alive(file string) []int {
	text, _ := os.ReadFile(file) // No file: no process has reported yet.
	var alive []int
	for word := range strings.FieldsSeq(string(text)) {
		pid, err := strconv.Atoi(word)
		if err != nil || syscall.Kill(pid, 0) != nil {
			continue
		}
		// In a container, process 1 may never reap what it inherits.
		if stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); !strings.Contains(string(stat), ") Z ") {
			alive = append(alive, pid)
		}
	}
	return alive
}
