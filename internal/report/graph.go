package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/workspace"
)

// A Graph shows steps or services in the order that they run.
type Graph struct {
	Labels []string
	// Edges lead from one label's index to that of a later one.
	Edges [][2]int
}

// StepGraph returns the chain of a plan's steps.
func StepGraph(plan *engine.Plan) Graph {
	var graph Graph
	for step := range inOrder(plan.Steps) {
		label := step.Number + " " + step.Title()
		if step.Blank() {
			label += " (blank)"
		}
		if n := len(graph.Labels); n > 0 {
			graph.Edges = append(graph.Edges, [2]int{n - 1, n})
		}
		graph.Labels = append(graph.Labels, label)
	}
	return graph
}

// ServiceGraph returns the services, with an edge from each to those that require it.
func ServiceGraph(services workspace.Services) Graph {
	graph := Graph{Labels: services.Names()}
	for i, service := range services {
		for _, required := range service.Requires {
			graph.Edges = append(graph.Edges, [2]int{slices.Index(services, required), i})
		}
	}
	return graph
}

// Mermaid returns the graph as a Mermaid flowchart.
func (g Graph) Mermaid() string {
	escape := strings.NewReplacer(`#`, "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "`", "#96;", "\n", " ")
	var out strings.Builder
	out.WriteString("flowchart TD\n")
	for i, label := range g.Labels {
		fmt.Fprintf(&out, "  n%d[\"%s\"]\n", i, escape.Replace(label))
	}
	for _, edge := range g.Edges {
		fmt.Fprintf(&out, "  n%d --> n%d\n", edge[0], edge[1])
	}
	return out.String()
}

// DOT returns the graph in Graphviz's language.
func (g Graph) DOT() string {
	var out strings.Builder
	out.WriteString("digraph {\n")
	for _, label := range g.Labels {
		fmt.Fprintf(&out, "  %s;\n", strconv.Quote(label))
	}
	for _, edge := range g.Edges {
		fmt.Fprintf(&out, "  %s -> %s;\n", strconv.Quote(g.Labels[edge[0]]), strconv.Quote(g.Labels[edge[1]]))
	}
	out.WriteString("}\n")
	return out.String()
}
