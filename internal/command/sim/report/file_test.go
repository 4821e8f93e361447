package report

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spillway/spillway/internal/testenv"
)

func TestAPageReplacesTheLastOnlyOnceItIsWhole(t *testing.T) {
	folder := t.TempDir()
	path, link := testenv.WriteFile(t, folder, "report.html", "old"), filepath.Join(folder, "latest.html")
	if err := os.Symlink(path, link); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		err  error
		want string
	}{{io.ErrUnexpectedEOF, "old"}, {nil, "new"}} {
		err := errors.Join(File(link).Check(), File(link).Save(func(w io.Writer) error {
			_, _ = io.WriteString(w, "new")
			return c.err
		}))
		got, _ := os.ReadFile(path)
		if files, _ := os.ReadDir(folder); !errors.Is(err, c.err) || string(got) != c.want || len(files) != 2 {
			t.Errorf("got %q and %v among %v, want %q", got, err, files, c.want)
		}
	}
}

func TestAPageThatCannotBeWrittenIsKnownBeforehand(t *testing.T) {
	folder := t.TempDir()
	cases := map[string]string{
		filepath.Join(folder, "absent", "r.html"): "absent does not exist",
		folder: "is a directory",
		filepath.Join(testenv.WriteFile(t, folder, "file", ""), "r.html"): "not a directory",
	}
	if os.Geteuid() != 0 { // Root may write anywhere.
		locked := filepath.Join(folder, "locked")
		if err := os.Mkdir(locked, 0o500); err != nil {
			t.Fatal(err)
		}
		cases[filepath.Join(locked, "r.html")] = "permission denied"
	}
	for path, want := range cases {
		if err := File(path).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", path, err, want)
		}
	}
}
