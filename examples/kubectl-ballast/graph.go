package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"unicode"

	"github.com/samber/lo"
	"github.com/spf13/cobra"

	"github.com/ballast-k8s/ballast/examples/internal/manifest"
	"github.com/ballast-k8s/ballast/examples/internal/v1alpha1"
)

type graph struct {
	Name  string      `json:"name"`
	Nodes []graphNode `json:"nodes"`
	Edges []graphEdge `json:"edges,omitempty"`
}

type graphNode struct {
	Name     string `json:"name"`
	Detail   string `json:"detail"`
	External bool   `json:"external,omitempty"`
}

type graphEdge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Kind is the field that makes the edge: dependsOn or stopBefore.
	Kind string `json:"kind"`
}

func (a *app) graphCommand() *cobra.Command {
	var files []string
	cmd := &cobra.Command{
		Use:               "graph [CLUSTER | -f FILE]",
		Short:             "Draw the components and their dependencies, in Mermaid",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeArguments(nil),
		RunE: func(cmd *cobra.Command, args []string) error {
			graphs, err := a.graphs(cmd.Context(), args, files)
			if err != nil {
				return err
			}
			return a.report(items[graph]{graphs}, func() { printMermaid(a.out, graphs) })
		},
	}
	fileFlag(cmd, &files, false)
	return cmd
}

func (a *app) graphs(ctx context.Context, args, files []string) ([]graph, error) {
	if len(files) > 0 && len(args) > 0 {
		return nil, exitf(exitUsage, "give either a cluster's name or -f")
	}
	if len(files) > 0 {
		clusters, err := a.loadValid(files)
		return lo.Map(clusters, func(c manifest.Cluster, _ int) graph { return graphOf(c.Cluster) }), err
	}
	s, err := a.session()
	if err != nil {
		return nil, err
	}
	c, err := s.namedOrOnly(ctx, args)
	if err != nil {
		return nil, err
	}
	return []graph{graphOf(c)}, nil
}

func graphOf(c *v1alpha1.Cluster) graph {
	g := graph{Name: c.Name}
	for _, component := range c.Spec.Components {
		detail := cmp.Or(component.Engine, "generic") + ", " + count(int(component.Size()), "member")
		g.Nodes = append(g.Nodes, graphNode{Name: component.Name, Detail: detail})
		for _, other := range component.DependsOn {
			g.Edges = append(g.Edges, graphEdge{component.Name, other, "dependsOn"})
		}
		for _, other := range component.StopBefore {
			g.Edges = append(g.Edges, graphEdge{component.Name, other, "stopBefore"})
		}
	}
	for _, external := range c.Spec.External {
		g.Nodes = append(g.Nodes, graphNode{Name: external.Name, Detail: external.Address, External: true})
	}
	return g
}

// printMermaid numbers the nodes, because a component may be named like a keyword, such as end.
func printMermaid(out printer, graphs []graph) {
	out.line(plain, "flowchart LR")
	for i, g := range graphs {
		out.line(plain, `  subgraph c%d["%s"]`, i, mermaidText(g.Name))
		ids := map[string]string{}
		node := func(n graphNode) string {
			if ids[n.Name] == "" {
				ids[n.Name] = fmt.Sprintf("c%dn%d", i, len(ids))
				out.line(plain, lo.Ternary(n.External, `    %s(["%s<br>%s"])`, `    %s["%s<br>%s"]`), ids[n.Name], mermaidText(n.Name), mermaidText(n.Detail))
			}
			return ids[n.Name]
		}
		for _, n := range g.Nodes {
			node(n)
		}
		for _, e := range g.Edges {
			to := node(graphNode{Name: e.To, Detail: "unknown"}) // a live spec may be invalid
			out.line(plain, "    %s %s %s", ids[e.From], lo.Ternary(e.Kind == "dependsOn", "-->", "-. stops before .->"), to)
		}
		out.line(plain, "  end")
	}
}

// mermaidText escapes every character that Mermaid, Markdown or HTML might interpret.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" .,-", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
