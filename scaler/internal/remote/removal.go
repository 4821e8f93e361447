package remote

import (
	"regexp"
	"strconv"

	"github.com/spillway/spillway/internal/base/setting"
)

// A RemoveBy says how the user's program wants to be told which workers to remove.
// It is empty if the program cannot be told.
type RemoveBy string

const (
	byHost    RemoveBy = "host"
	byProcess RemoveBy = "process"
)

// NewRemoveBy checks the setting "remove_by".
func NewRemoveBy(text string) (RemoveBy, error) {
	by := RemoveBy(setting.Word(text))
	if by != "" && by != byHost && by != byProcess {
		return "", setting.Invalid("remove_by", text, "host or process")
	}
	return by, nil
}

// plainHost matches the names that are passed on. They come from the job system, and
// a script must be able to use them unquoted.
var plainHost = regexp.MustCompile(`^\w[-\w.]*$`)

// maxHostLength is that of a DNS name.
const maxHostLength = 253

// WorkerOf names the worker of a process, as "host" or as "host:pid".
func (by RemoveBy) WorkerOf(host string, pid int) string {
	switch {
	case len(host) > maxHostLength || !plainHost.MatchString(host):
		return ""
	case by == byHost:
		return host
	case by == byProcess && pid > 0:
		return host + ":" + strconv.Itoa(pid)
	}
	return ""
}
