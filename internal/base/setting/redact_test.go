package setting_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/spillway/spillway/internal/base/secret"
	"github.com/spillway/spillway/internal/base/setting"
)

func TestErrorsShowAVariablesNameInPlaceOfItsValue(t *testing.T) {
	const url = "redis://me:Hunter%32-pw@localhost:6379/0?more=" + "and-more-and-more-and-more-and-more-and-more-and-more"
	env := setting.Env{"URL": url, "KEY": "Hunter2\n\"line\" two", "N": "11", "ONE": "1"}
	s := parse(t, `{url: "${URL}", kind: "${URL}", list: [a, "x-${KEY}"], time: "${N}", one: "${ONE:-2}", plain: "${UNSET:-soon}"}`, env)
	for _, c := range []struct {
		err  error
		want string
	}{
		{setting.Invalid("url", url, "a name"), `url: "${URL}" is not allowed: want a name`},
		{setting.Invalid("kind", setting.Word(url), "a kind"), `kind: "${URL}" is not allowed: want a kind`},
		{setting.Invalid("time", 11*time.Second, "1 or less"), `time: "${N}" is not allowed: want 1 or less`},
		{setting.Invalid("plain", "soon", "a time"), `plain: "soon" is not allowed: want a time`},
		{setting.Invalid("list", "x-"+env["KEY"], "a name"), `list: "x-${KEY}" is not allowed: want a name`},
		{fmt.Errorf("dial %s: refused", url), "dial ${URL}: refused"},
		{fmt.Errorf("url %s: want redis://host", secret.URL(url)), "url ${URL}: want redis://host"},
		{fmt.Errorf("bad %s", strings.ToUpper(url)), "bad ${URL}"},
		{fmt.Errorf("bad %.30s, sorry", url), "bad ${URL}, sorry"},
		{fmt.Errorf("bad %.6q", env["KEY"]), `bad "${KEY}"`},
		{fmt.Errorf("bad part %q", url[11:20]), `bad part "${URL}"`},
		{errors.New("wrong password Hunter2-pw"), "wrong password ${URL}"},
		{errors.New(`one is "1": want more than 1`), `one is "${ONE}": want more than 1`},
		{setting.Invalid("other", "postgres://me:hunter3@db/x", "a name"), `other: "postgres://xxxxx@db/x" is not allowed: want a name`},
	} {
		if got := s.Wrap(c.err).Error(); got != "line 1: "+c.want {
			t.Errorf("got %s\nwant %s", got, c.want)
		}
	}
}

func TestEchoedTextIsShort(t *testing.T) {
	long := strings.Repeat("ü", 100_000)
	decode := func(text string) error { return setting.Decode(parse(t, text, nil), &custom{}) }
	for i, err := range []error{
		setting.Invalid("key", long, "less"),
		parse(t, "a: b", nil).Wrap(errors.New(long)),
		decode("port: " + long),
		decode("level: " + long),
		decode("? " + long + "=a\n: b"),
		decode("times:\n  ? " + long + "\n  : soon"),
		decode("? " + long + "\n: a\n? " + long + "\n: b"),
	} {
		if err == nil || len(err.Error()) > 1200 || strings.ToValidUTF8(err.Error(), "") != err.Error() {
			t.Errorf("error %d is %d bytes: %.100v", i, len(fmt.Sprint(err)), err)
		}
	}
}
