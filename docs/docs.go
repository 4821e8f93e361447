// Package docs holds the manual, for Spillway to serve.
package docs

import (
	"embed"
	"io/fs"
)

//go:embed *.md */*.md
var pages embed.FS

// Pages returns the manual's Markdown files.
func Pages() fs.FS { return pages }
