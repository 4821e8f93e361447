package herokutest

type processType struct {
	name, command string
	quantity      int
}

// AddProcessType gives the app a further process type, which can be read but not changed.
func (s *Server) AddProcessType(name, command string, quantity int) {
	s.locked(func() { s.others = append(s.others, processType{name, command, quantity}) })
}

func (s *Server) otherFormations() (formations []object) {
	s.locked(func() {
		for _, p := range s.others {
			reply := formationReply(p.name, p.quantity)
			reply["command"] = p.command
			formations = append(formations, reply)
		}
	})
	return formations
}
