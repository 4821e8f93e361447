package laravel

import (
	"github.com/spillway/spillway/internal/base/kind"
	"github.com/spillway/spillway/internal/base/setting"
)

// Kind describes this kind of source to Spillway's own commands.
func Kind() kind.Source { return kind.Source{RedisURL: redisURL} }

func redisURL(s setting.Section) string {
	if url := kind.Text(s, "url"); redisScheme.MatchString(url) {
		return url
	}
	return ""
}
