package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
)

// tunnel passes on a 101, and then bytes both ways until both ends have finished.
func (x *exchange) tunnel(answer *http.Response) error {
	if !wantsUpgrade(x.r) {
		return errors.New("it switched protocols unasked")
	}
	if x.upload != nil && !x.upload.wait(x.limits.Stall) {
		return errors.New("it switched protocols before the request had ended")
	}
	x.unwatch()
	conn, client, err := x.client.Hijack()
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	fmt.Fprintf(client, "HTTP/1.1 %s\r\n", answer.Status)
	_ = answer.Header.Write(client)
	fmt.Fprint(client, "\r\n")
	if client.Flush() == nil {
		done := make(chan struct{})
		go func() {
			defer close(done)
			pipe(x.app.Conn, conn, client.Reader)
		}()
		pipe(conn, x.app.Conn, x.app.in)
		<-done
	}
	return nil
}

// pipe copies what was read ahead, then the rest, and then passes on the end.
func pipe(to, from net.Conn, ahead *bufio.Reader) {
	_, err := io.Copy(to, io.MultiReader(io.LimitReader(ahead, int64(ahead.Buffered())), from))
	if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
		_, _ = to.Close(), from.Close()
	}
}
