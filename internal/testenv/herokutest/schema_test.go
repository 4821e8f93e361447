package herokutest

import (
	"encoding/json"
	"testing"
)

func TestTheSchemaCheckCanFail(t *testing.T) {
	s, err := loadSchemas()
	if err != nil {
		t.Fatal(err)
	}
	for name, spoil := range map[string]func(object){
		"a missing field": func(o object) { delete(o, "size") },
		"an extra field":  func(o object) { o["count"] = 1 },
		"a wrong type":    func(o object) { o["quantity"] = "1" },
		"a bad date":      func(o object) { o["created_at"] = "yesterday" },
	} {
		reply := formationReply(Formation, 1)
		spoil(reply)
		one, _ := json.Marshal(reply)
		list, _ := json.Marshal([]object{reply})
		if validate(s.formation, one) == nil || validate(s.formations, list) == nil {
			t.Errorf("a formation with %s passed", name)
		}
	}
	if validate(s.update, []byte(`{"quantity":"+1"}`)) == nil {
		t.Error("a relative quantity passed")
	}
	if validate(s.app, []byte(`{"maintenance":true}`)) == nil {
		t.Error("a bare app passed")
	}
}
