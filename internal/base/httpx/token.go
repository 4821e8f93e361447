// Package httpx holds the guards and replies that Spillway's routes share.
package httpx

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"strings"
)

// RequireWriteToken guards a route that changes something. With no token it
// refuses every request.
func RequireWriteToken(token string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case token == "":
				Error(w, http.StatusForbidden, "changes are refused while SPILLWAY_WEBHOOK_TOKEN is unset")
			case !carries(r, token):
				// No Basic challenge: a browser that remembered this token would add it
				// to a request that another site made.
				w.Header().Set("WWW-Authenticate", "Bearer")
				Error(w, http.StatusUnauthorized, "send SPILLWAY_WEBHOOK_TOKEN as a bearer token, or as the basic-auth password")
			default:
				next.ServeHTTP(w, r)
			}
		})
	}
}

// RequireReadToken guards a route that shows something. With no token it lets
// every request through.
func RequireReadToken(token string) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if token != "" && !carries(r, token) {
				w.Header().Set("WWW-Authenticate", `Basic realm="Spillway"`)
				Error(w, http.StatusUnauthorized, "send SPILLWAY_READ_TOKEN as a bearer token, or as the basic-auth password")
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}

// carries compares digests, so that the time taken shows neither the token nor
// its length.
func carries(r *http.Request, token string) bool {
	_, sent, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		sent = strings.TrimSpace(rest)
	}
	got, want := sha256.Sum256([]byte(sent)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// JSON replies with body.
func JSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}

// Error replies with {"error": message}.
func Error(w http.ResponseWriter, status int, message string) {
	JSON(w, status, map[string]string{"error": message})
}
