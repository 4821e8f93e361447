package proxy

import (
	"container/list"
	"net"
	"net/http"
	"sync"
)

// idleClients bounds the connections that have no request under way, by
// closing the one that has waited longest. net/http calls a connection active
// only once its headers are whole, so this bounds unfinished headers too.
type idleClients struct {
	limit int

	mu     sync.Mutex
	queue  list.List // of net.Conn, the oldest first
	places map[net.Conn]*list.Element
}

func newIdleClients(limit int) *idleClients {
	return &idleClients{limit: limit, places: map[net.Conn]*list.Element{}}
}

func (c *idleClients) track(conn net.Conn, state http.ConnState) {
	if oldest := c.move(conn, state == http.StateNew || state == http.StateIdle); oldest != nil {
		_ = oldest.Close()
	}
}

// move returns the connection, if any, that must make room.
func (c *idleClients) move(conn net.Conn, idle bool) net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if place, ok := c.places[conn]; ok {
		c.queue.Remove(place)
		delete(c.places, conn)
	}
	if idle {
		c.places[conn] = c.queue.PushBack(conn)
	}
	if c.queue.Len() <= c.limit {
		return nil
	}
	oldest := c.queue.Remove(c.queue.Front()).(net.Conn)
	delete(c.places, oldest)
	return oldest
}
