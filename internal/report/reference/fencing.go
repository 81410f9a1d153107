package reference

import (
	"strings"

	"locktrial/internal/ui/page"
	"locktrial/matrix"
	"locktrial/results"
)

// Fencing is the name by which explain knows the recipes.
const Fencing = "fencing"

// ExplainFencing lists the recipes that fit a run's storage. For a run with no hosts it lists all.
func ExplainFencing(p page.Page, run *results.Run) {
	p.Heading(Fencing)
	p.Paragraph("A master that is cut off loses its lock, and writes again when it comes back. " +
		"A fence switches it off, or shuts it out of the storage, before the standby writes.")
	p.Heading("Recipes")
	var recipes []page.Item
	for _, recipe := range matrix.Recipes(run) {
		recipes = append(recipes, page.Item{Text: recipe.When + ": " + strings.Join(recipe.Files, ", "), Detail: recipe.How})
	}
	p.List(recipes)
	p.Gap()
	facts := []page.Fact{
		{Name: "files", Text: "in share/doc/locktrial/fencing, with their steps in fencing.md beside it"},
		{Name: "prove it", Command: true, Text: `locktrial qualify --for APP --hook 'fence=COMMAND "$LOCKTRIAL_HOST"' --hook 'unfence=COMMAND "$LOCKTRIAL_HOST"' TARGET...`},
		{Name: "a watchdog", Text: "needs no hook: let it run on the first target"},
	}
	if len(run.Hosts) == 0 {
		facts = append(facts, page.Fact{Name: "your storage", Command: true, Text: "locktrial explain --run RUN.json fencing"})
	}
	p.Facts(facts)
}
