package status

import (
	"crypto/sha256"
	_ "embed" // For the page's files.
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
)

var (
	//go:embed page/index.html
	pageHTML string
	//go:embed page/style.css
	pageStyle string
	//go:embed page/dom.js
	domScript string
	//go:embed page/chart.js
	chartScript string
	//go:embed page/main.js
	mainScript string
)

// Page returns the handler of the status page. The page is one response with no
// data in it, so it works under any path prefix, with or without a final slash.
func Page() http.Handler {
	script := domScript + chartScript + mainScript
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
