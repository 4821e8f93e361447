// Spillway scales workers to keep queue latency down. See the README.
package main

import (
	"os"

	"github.com/spillway/spillway"
)

func main() {
	os.Exit(spillway.Main())
}
