// Package manual serves the pages under docs/, so that an alert's link to its runbook
// leads to the text for the version that raised it.
package manual

import (
	"bytes"
	_ "embed" // The frame below.
	"io"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/spillway/spillway/docs"
)

// frame is the HTML that comes before every page.
//
//go:embed frame.html
var frame string

// Serve answers a request for /docs/PAGE.md with that page as HTML.
func Serve(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/docs/")
	source, err := fs.ReadFile(docs.Pages(), name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	_, _ = io.WriteString(w, frame) // Writing fails only if the client has gone.
	_ = render(w, source, path.Dir(name))
}

func render(w io.Writer, source []byte, folder string) error {
	markdown := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithParserOptions(parser.WithAutoHeadingID()))
	page := markdown.Parser().Parse(text.NewReader(source), parser.WithContext(parser.NewContext(parser.WithIDs(githubIDs{}))))
	unlinkMissing(page, folder)
	return markdown.Renderer().Render(w, source, page)
}

// unlinkMissing leaves only the words of links to files that are not served, such as source code.
func unlinkMissing(node ast.Node, folder string) {
	for child := node.FirstChild(); child != nil; {
		next := child.NextSibling()
		if link, ok := child.(*ast.Link); !ok {
			unlinkMissing(child, folder)
		} else if !leadsSomewhere(string(link.Destination), folder) {
			for link.HasChildren() {
				node.InsertBefore(node, link, link.FirstChild())
			}
			node.RemoveChild(node, link)
		}
		child = next
	}
}

func leadsSomewhere(link string, folder string) bool {
	file, _, _ := strings.Cut(link, "#")
	if file == "" || strings.Contains(file, "://") {
		return true
	}
	_, err := fs.Stat(docs.Pages(), path.Join(folder, file))
	return err == nil
}

// githubIDs names headings as GitHub does, so that the same links work there and here.
// Goldmark's own names turn an underscore into a hyphen.
type githubIDs struct{}

func (githubIDs) Put([]byte) {}

func (githubIDs) Generate(heading []byte, _ ast.NodeKind) []byte {
	var id []byte
	for _, c := range bytes.ToLower(bytes.TrimSpace(heading)) {
		switch {
		case c == ' ':
			id = append(id, '-')
		case util.IsAlphaNumeric(c), c == '-', c == '_':
			id = append(id, c)
		}
	}
	return id
}
