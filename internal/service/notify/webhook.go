package notify

import (
	"encoding/json"
	"net/http"
	"time"
)

// webhook posts a message as JSON, for a program to read.
func webhook() service { return service{encode: encodeWebhook, takesToken: true} }

func encodeWebhook(r *Receiver, m *message, _ time.Time, header http.Header) ([]byte, error) {
	header.Set("Idempotency-Key", m.ID)
	// No field is named "text", which a chat service would read mentions from.
	return json.Marshal(struct {
		*message
		Receiver    string `json:"receiver"`
		Environment string `json:"environment,omitempty"`
		Severity    string `json:"severity"`
		Title       string `json:"title"`
		Body        string `json:"body"`
	}{m, r.Name, r.environment, m.severity(), m.title(), m.body()})
}
