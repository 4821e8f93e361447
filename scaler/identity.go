package scaler

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// Target.Pool does not tell all pools apart: every "command" provider has the same
// one. So a record also holds the identity of the pool that it describes.
//
// The first pool to use a name and Pool takes the primary key, "<name>@<pool>",
// which is the only key that the first release knows. Any other pool then gets
// "<name>@<pool>#<identity>". A record without an identity was last written by
// that release. It is taken to be about the configured pool, as it is there, so
// that old and new replicas share one record during an upgrade or a downgrade.

// keySeparator joins a target's name and pool into the key of its state.
const keySeparator = "@"

// providerIdentity returns the identity that a target's provider gives, if any.
func (t Target) providerIdentity() string {
	if p, ok := t.Provider.(interface{ Identity() string }); ok {
		return p.Identity()
	}
	return ""
}

// hashIdentity returns the form in which an identity is stored and shown.
func hashIdentity(identity string) string {
	if identity == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(identity))
	return hex.EncodeToString(sum[:8])
}

// checkDistinctPools refuses two targets whose providers act on the same pool.
func checkDistinctPools(targets []Target) error {
	owners := map[string]Target{}
	for _, t := range targets {
		identity := t.providerIdentity()
		if owner, taken := owners[identity]; taken && identity != "" {
			pool := owner.Pool
			if !strings.Contains(pool, ":") { // It names only the kind of provider.
				pool = "this " + pool + " pool"
			}
			return fmt.Errorf("target %s: the target %s scales %s too, and each would undo the other's changes", t.Name, owner.Name, pool)
		}
		owners[identity] = t
	}
	return nil
}

// identityOf returns the identity in a record, or "" if it has none.
func identityOf(raw []byte) string {
	var record struct {
		Identity string `json:"identity"`
	}
	_ = json.Unmarshal(raw, &record) // decodeState reports a record that cannot be read.
	return record.Identity
}

// findRecord returns the key of the target's record, and the record if there is one.
func (t *target) findRecord(load func(key string) ([]byte, error)) (key string, raw []byte, err error) {
	primary, err := load(t.primaryKey)
	if err != nil || t.identity == "" {
		return t.primaryKey, primary, err
	}
	known := t.current()
	if primary != nil {
		owner := known.state.Identity
		if !bytes.Equal(primary, known.raw) {
			owner = identityOf(primary)
		}
		if owner == "" || owner == t.identity {
			return t.primaryKey, primary, nil
		}
	}
	ownKey := t.primaryKey + "#" + t.identity
	own, err := load(ownKey)
	if primary == nil && own == nil && known.key != ownKey {
		return t.primaryKey, nil, err
	}
	return ownKey, own, err
}

// keyIn returns the key of the target's record among all records.
func (t *target) keyIn(records map[string][]byte) string {
	key, _, _ := t.findRecord(func(key string) ([]byte, error) { return records[key], nil })
	return key
}

// useKey moves the target to the key under which raw was found. What it remembers
// is dropped unless that and raw are both known to be about this pool.
func (t *target) useKey(key string, raw []byte) {
	t.updateSnapshot(func(v *snapshot) {
		if v.key == key {
			return
		}
		v.key = key
		if v.state.Identity != t.identity || raw != nil && identityOf(raw) != t.identity {
			v.raw, v.state = nil, initialState()
		}
	})
}

// claim adds the pool's identity to a record that has none. It does not wait for
// the provider to answer, since the next reload may point the target elsewhere.
func (t *target) claim(ctx context.Context) {
	v := t.current()
	if t.mode.acts() && v.raw != nil && v.state.Identity == "" && t.identity != "" && !v.saves.backingOff(t.now()) {
		_ = t.save(ctx, v.state) // The status shows the error, and the next Sync tries again.
	}
}
