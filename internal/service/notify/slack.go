package notify

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// slack is an incoming webhook. Its limit of a message a second is kept by leastGap.
func slack() service { return service{encode: encodeSlack} }

func encodeSlack(r *Receiver, m *message, _ time.Time, _ http.Header) ([]byte, error) {
	text := m.title() + "\n" + m.body()
	if r.environment != "" {
		text = "[" + r.environment + "] " + text
	}
	return json.Marshal(struct {
		Text string `json:"text"`
		// These are false, so that a name with * or _ is shown as it is, and a runbook gets no preview.
		Markdown    bool `json:"mrkdwn"`
		UnfurlLinks bool `json:"unfurl_links"`
	}{
		// Slack reads what is between < and > as a mention or a link.
		Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text),
	})
}
