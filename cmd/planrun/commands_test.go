package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/urfave/cli/v3"
)

func TestCommandReferenceMatchesTheHelp(t *testing.T) {
	const path = "../../docs/commands.md"
	want := reference(t)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Errorf("run `go test ./cmd/planrun -run Reference -update` (-want +got):\n%s", diff)
	}
}

func reference(t *testing.T) string {
	root := newApp(io.Discard, io.Discard).root()
	// A run adds the commands that the library provides.
	if err := root.Run(t.Context(), []string{"planrun", "version"}); err != nil {
		t.Fatal(err)
	}
	var page, sections strings.Builder
	page.WriteString("<!-- Generated from the help texts by `go test ./cmd/planrun -run Reference -update`. -->\n\n# Commands\n\n")
	page.WriteString(markdown(root.Description) + "\n| Command | Does |\n|---|---|\n")
	var visit func(parent *cli.Command, path string)
	visit = func(parent *cli.Command, path string) {
		for _, command := range parent.VisibleCommands() {
			name := strings.TrimSpace(path + " " + command.Name)
			if command.Name == "help" {
				continue
			}
			fmt.Fprintf(&page, "| [`%s`](#%s) | %s |\n", name, strings.ReplaceAll(name, " ", "-"), command.Usage)
			fmt.Fprintf(&sections, "\n## %s\n\n`%s`: %s.\n", name, strings.TrimSpace("planrun "+name+" "+command.ArgsUsage), command.Usage)
			if command.Description != "" {
				sections.WriteString("\n" + markdown(command.Description))
			}
			if sections.WriteString(flagTable(command)); command.Name != "completion" {
				visit(command, name)
			}
		}
	}
	visit(root, "")
	return page.String() + "\n## Global flags\n\nFlags work before, between and after arguments. A command's `--help` lists those of these that it uses.\n" + flagTable(root) + sections.String()
}

// markdown fences the indented paragraphs of a help text, which are its examples.
func markdown(help string) string {
	paragraphs := strings.Split(help, "\n\n")
	for i, paragraph := range paragraphs {
		if strings.HasPrefix(paragraph, "   ") {
			paragraphs[i] = "```sh" + strings.ReplaceAll("\n"+paragraph, "\n   ", "\n") + "\n```"
		}
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

func flagTable(command *cli.Command) (table string) {
	for _, flag := range command.VisibleFlags() {
		if name := flag.Names()[0]; name != "help" && name != "version" {
			spelling, usage, _ := strings.Cut(flag.String(), "\t")
			spelling, _, _ = strings.Cut(spelling, " [ ") // that it may be repeated
			table += fmt.Sprintf("| `%s` | %s |\n", spelling, strings.ReplaceAll(usage, "|", `\|`))
		}
	}
	if table == "" {
		return ""
	}
	return "\n| Flag | Meaning |\n|---|---|\n" + table
}
