package status

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
)

var (
	//go:embed page/index.html
	pageHTML string
	//go:embed page/style.css
	pageStyle string
	//go:embed page/*.js
	pageScripts embed.FS
)

// script joins the page's scripts into one module. card.js is first, since others add to
// its lists, and main.js, which starts the page, is last.
func script() string {
	const first, last = "page/card.js", "page/main.js"
	others, _ := fs.Glob(pageScripts, "page/*.js") // The pattern is valid.
	others = slices.DeleteFunc(others, func(name string) bool { return name == first || name == last })
	var joined strings.Builder
	for _, name := range slices.Concat([]string{first}, others, []string{last}) {
		text, _ := pageScripts.ReadFile(name) // It is embedded.
		joined.Write(text)
	}
	return joined.String()
}

// Page returns the handler of the status page. The page is one response with no
// data in it, so it works under any path prefix, with or without a final slash.
func Page() http.Handler {
	script := script()
	page := strings.NewReplacer(
		"<style></style>", "<style>"+pageStyle+"</style>",
		`<script type="module"></script>`, `<script type="module">`+script+"</script>",
	).Replace(pageHTML)
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'", digest(script), digest(pageStyle))

	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		_, _ = io.WriteString(w, page) // It fails only if the client has gone.
	})
}

// digest is of the text as a browser parses it, even from a checkout with CRLF.
func digest(inline string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(inline, "\r\n", "\n")))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
