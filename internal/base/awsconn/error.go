package awsconn

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/spillway/spillway/internal/base/secret"
)

// An Error is a reply in which AWS says that a call failed.
type Error struct {
	Status        int
	Code, Message string
}

func (e *Error) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("status %d, %s: %.400s", e.Status, e.Code, e.Message), ": ")
}

// Throttled says that the call was over a rate limit, which most services report with status 400.
func (e *Error) Throttled() bool {
	_, throttled := retry.DefaultThrottleErrorCodes[e.Code]
	return throttled || e.Status == http.StatusTooManyRequests
}

// Explain makes an error of AWS's client fit to show. It returns an *Error if AWS replied.
func (c *Conn) Explain(err error) error {
	reply, replied := errors.AsType[*awshttp.ResponseError](err)
	cause, known := errors.AsType[smithy.APIError](err)
	if replied && known {
		// After a bad signature, the further lines repeat the request with its session token.
		message, _, _ := strings.Cut(cause.ErrorMessage(), "\n")
		if key := c.settings.SecretAccessKey; key != "" {
			message = strings.ReplaceAll(message, key, secret.Mask)
		}
		return &Error{Status: reply.HTTPStatusCode(), Code: cause.ErrorCode(), Message: message}
	}
	if replied && reply.HTTPStatusCode() == 0 {
		return reply.Err // Without the words about a reply that never came.
	}
	return err
}
