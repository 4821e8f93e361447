package herokutest

import "fmt"

// FormationID is the id of the process type Formation.
const FormationID = someID

// SetDynoStates gives the formation's first dynos these states. The others are up.
func (s *Server) SetDynoStates(states ...string) { s.locked(func() { s.dynoStates = states }) }

// dynosReply lists the formation's dynos among a crashed web dyno and a one-off dyno.
func (s *Server) dynosReply() []object {
	dynos := []object{dynoReply("web", 1, "crashed"), dynoReply("run", 4711, "up")}
	s.locked(func() {
		for i := range s.quantity {
			state := "up"
			if i < len(s.dynoStates) {
				state = s.dynoStates[i]
			}
			dynos = append(dynos, dynoReply(Formation, i+1, state))
		}
		for _, p := range s.others {
			for i := range p.quantity {
				dynos = append(dynos, dynoReply(p.name, i+1, "up"))
			}
		}
	})
	return dynos
}

func dynoReply(processType string, number int, state string) object {
	return object{
		"id": someID, "type": processType, "name": fmt.Sprint(processType, ".", number), "state": state,
		"size": "Standard-1X", "command": "bin/" + processType, "attach_url": nil, "created_at": someTime, "updated_at": someTime,
		"app": object{"id": someID, "name": App}, "release": object{"id": someID, "version": 7},
	}
}
