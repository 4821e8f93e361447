package overload_test

import (
	"fmt"
	"log"
	"time"

	"github.com/spillway/spillway/exporter/overload"
)

func ExampleLimiter_Admit() {
	limiter, err := overload.New(overload.Config{TargetLatency: 250 * time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	ticket, ok := limiter.Admit(overload.Normal)
	if !ok {
		fmt.Println("refused")
		return
	}
	defer ticket.Record(overload.Done)
	fmt.Println("admitted; serve a cheaper answer:", ticket.Degraded())
	// Output: admitted; serve a cheaper answer: false
}
