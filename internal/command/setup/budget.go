package setup

import (
	"context"
	"fmt"

	"github.com/spillway/spillway/internal/base/dburl"
	"github.com/spillway/spillway/internal/base/pgconn"
	"github.com/spillway/spillway/internal/base/setting"
)

const (
	databaseVariable = "DATABASE_URL"
	// usualPoolSize is the default number of connections of a process, in Rails and others.
	usualPoolSize = 5
	// One in spareOneIn of the connections is left for deploys, consoles and more web processes.
	spareOneIn = 5
)

// addBudget suggests a budget for the connections of the app's database. If it cannot, it says why.
func (s *survey) addBudget(ctx context.Context, file *mapping) (whyNot string) {
	url, targets := s.Env.Get(databaseVariable), s.targets()
	read := postgresConnections
	if dburl.IsMySQL(url) {
		read = mysqlConnections
	}
	if !pgconn.IsURL(url) && !dburl.IsMySQL(url) || len(targets) == 0 {
		return "No budget is suggested, as " + databaseVariable + " names no database server whose limit of connections can be read."
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	database, err := read(ctx, url)
	if err != nil {
		return fmt.Sprintf("No budget is suggested, as the limit of connections at %s could not be read: %v.", databaseVariable, err)
	}

	var perWorker mapping
	var needed, present int
	for _, p := range targets {
		each := s.connectionsPerWorker(p)
		perWorker.add(p.Name, number(each))
		present, needed = present+each*p.Workers, needed+each*max(p.Workers, 1)
	}
	others, spare := max(database.used-present, 0), database.limit/spareOneIn
	limit := database.limit - others - spare
	if limit < needed {
		return fmt.Sprintf("No budget is suggested. %s allows %d connections, and with one for each thread the present workers need %d, which leaves too few for the rest. Unless a pooler is in between, it could run out before any pool grows.",
			databaseVariable, database.limit, needed)
	}
	var budget mapping
	budget.add("limit", number(limit), fmt.Sprintf("Guess: %s allows %d connections. This leaves out %d that others seem to hold now, and %d for deploys and more web processes.",
		databaseVariable, database.limit, others, spare))
	budget.add("per_worker", perWorker, "Guess: a connection for each of a worker's threads.")
	file.add("budgets", mapping{{key: "database", value: budget}})
	return ""
}

func (s *survey) connectionsPerWorker(p *pool) int {
	byHost, most := map[string]int{}, 0
	for _, w := range p.workers {
		byHost[w.Name] += w.Slots
		most = max(most, byHost[w.Name])
	}
	if most > 0 {
		return most
	} else if threads, err := setting.Int("", s.Env.First("DB_POOL", "RAILS_MAX_THREADS").Text); err == nil && threads > 0 {
		return threads
	}
	return usualPoolSize
}
