package kind

import "strings"

// IsPrivateQueue recognises a queue that is named after one worker, as sidekiq_alive's are.
// It must not make that worker look like a pool of its own.
func IsPrivateQueue(queue, worker string) bool {
	const shortestHostName = 6
	rest, named := strings.CutSuffix(queue, worker)
	return named && len(worker) >= shortestHostName && strings.HasSuffix(rest, "-")
}
