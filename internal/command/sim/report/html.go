package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/spillway/spillway/internal/command/sim"
	"github.com/spillway/spillway/internal/command/sim/load"
	"github.com/spillway/spillway/internal/command/sim/world"
)

//go:embed page.html
var pageTemplate string

type page struct {
	Subject string
	Web     bool

	// The recommendation. Each part may be empty.
	Winner            string
	Levels            *grid
	PasteTitle, Paste string
	// Caveats say what the figures leave out.
	Caveats []string

	Total grid
	// Pools and Queues are under the first policy. Each of the three may be nil.
	Pools, OtherPools, Queues *grid
	Policies                  []policy
	Setting                   []string
	Loads                     []section
}

type policy struct {
	Name, About string
	// Drawn says that its line is shown until the reader hides it.
	Drawn bool
}

// A section is one load.
type section struct {
	Name, Times string
	// Table is nil if it would repeat the total.
	Table *grid
	Pools []poolSection
}

type poolSection struct {
	// Name is empty if there is one pool, and Charts if the load has none of its queues.
	Name   string
	Charts []chart
}

// HTML writes a page with charts that needs no other file and runs no script.
func (r Report) HTML(w io.Writer) error {
	t, err := template.New("").Funcs(template.FuncMap{"isText": isText, "isBad": isBad}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	p := page{
		Web: r.Options.Web, Winner: r.winner(), Caveats: r.notes(), Policies: r.policies(), Setting: r.setting(),
		Total: r.withMonths(func(result sim.Result) *world.Outcome { return result.Total }),
	}
	if p.PasteTitle, p.Paste, err = r.settingsToPaste(); err != nil {
		return err
	}
	if len(r.Levels) > 0 {
		p.Levels = new(r.levels())
	}
	if len(r.Options.AllPools()) > 1 {
		p.Pools = new(r.byPool(r.Results[:1]))
		if len(r.Results) > 1 {
			p.OtherPools = new(r.byPool(r.Results[1:]))
			p.OtherPools.Title = ""
		}
	}
	if r.namesQueues() {
		p.Queues = new(r.byQueue(r.Results[0]))
	}
	var names []string
	for i, l := range r.Loads {
		names, p.Loads = append(names, titleOf(l)), append(p.Loads, r.section(i))
		p.Setting = append(p.Setting, strings.FieldsFunc(l.Note, func(r rune) bool { return r == '\n' })...)
	}
	p.Subject = strings.Join(names, ", ")
	return t.Execute(w, p)
}

// isText says whether a column holds words, which are set to the left, and not figures.
func isText(heading string) bool {
	return slices.Contains([]string{"Policy", "Pool", "Pools", "Queue", "Promise", "Verdict", "Settings"}, heading)
}

func isBad(cell string) bool { return cell == "missed" || cell == "in doubt" || cell == "out of reach" }

// withMonths is the table of policies with a column for which a terminal has no room.
func (r Report) withMonths(of func(sim.Result) *world.Outcome) grid {
	at := slices.Index(r.headings(), r.costHeading()) + 1
	g := grid{Headings: slices.Insert(r.headings(), at, "Cost a month")}
	for _, result := range r.Results {
		g.Rows = append(g.Rows, slices.Insert(r.cells(result, of(result)), at, money(of(result).MonthlyCost())))
	}
	return g
}

// policies draws Spillway's own and the best of the others, since more lines than that hide each other.
func (r Report) policies() (list []policy) {
	others := slices.DeleteFunc(slices.Clone(r.Results), func(result sim.Result) bool { return sim.IsSpillway(result.Policy) })
	for _, result := range r.Results {
		drawn := len(r.Results) <= 3 || sim.IsSpillway(result.Policy) || result.Policy == r.Options.Winner(others).Policy
		list = append(list, policy{result.Policy, about(result.Policy), drawn})
	}
	return list
}

func about(policy string) string {
	return map[string]string{
		sim.Rate:        "Spillway sizes the pool for the work that arrives, with enough to spare to keep the promise.",
		sim.Step:        "Spillway adds workers step by step while the wait is above the threshold.",
		sim.Configured:  "Spillway runs the policy that the configuration gives each pool.",
		sim.WebhookDB:   "WebhookDB's autoscaler adds a worker while the wait is above the threshold, and else returns to the minimum.",
		sim.HPA:         "Kubernetes' autoscaler follows the length of the queue. It was tuned in hindsight.",
		sim.LatencyBand: "One worker is added when the wait is high, and one is removed when it has long been low.",
		sim.Fixed:       "The smallest constant pool that keeps the promise, or else the largest. It was chosen in hindsight.",
		sim.HPABusy:     "Kubernetes' autoscaler follows the share of busy threads and the length of the queue. It was tuned in hindsight.",
		sim.HPABusy70:   "Kubernetes' autoscaler aims for 70% busy threads, which is a common setting.",
	}[policy]
}

func (r Report) section(i int) section {
	s := section{Name: r.Loads[i].Name, Times: timesOf(r.Loads[i])}
	if len(r.Loads) > 1 {
		s.Table = new(r.withMonths(func(result sim.Result) *world.Outcome { return result.ByLoad[i] }))
	}
	pools := r.Options.AllPools()
	for j, queues := range r.layout().Queues {
		var part poolSection
		if len(pools) > 1 {
			part.Name = pools[j].Name
		}
		if queues == nil || len(queues) > 0 {
			part.Charts = poolCharts{r, i, j, queues}.all()
		}
		s.Pools = append(s.Pools, part)
	}
	return s
}

func timesOf(l load.Load) string {
	if l.Start.IsZero() {
		return "Times are counted from the start of the load."
	}
	return "Times are in " + zoneOf(l.Start) + "."
}
