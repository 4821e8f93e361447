package laravel

import (
	"github.com/spillway/spillway/exporter/internal/sqlread"
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source {
	search := kind.RedisSearch(`\bartisan (queue:(work|listen)|horizon)\b`)
	search.Variables, search.ReadIsProof, search.Queues = append(search.Variables, "DB_URL", "DATABASE_URL"), true, kind.QueueLists("--queue")
	search.Fits = func(url string) bool { return redisScheme.MatchString(usualURL(url)) || sqlread.IsURL(usualURL(url)) }
	search.Note = "Add retry_after as config/queue.php has it."
	return kind.Source{RedisURL: redisURL, Search: search}
}

func redisURL(s setting.Section) string {
	if url := usualURL(kind.Text(s, "url")); redisScheme.MatchString(url) {
		return url
	}
	return ""
}
