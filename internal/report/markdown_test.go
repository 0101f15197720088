package report_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/planrun/planrun/engine"
	"github.com/planrun/planrun/internal/report"
)

func comment(failure string, events ...engine.Event) string {
	markdown := report.NewMarkdown()
	for _, event := range events {
		markdown.Print(event)
	}
	var out strings.Builder
	markdown.Write(&out, failure)
	return out.String()
}

var (
	tag    = regexp.MustCompile(`<[^>]*>`)
	quoted = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
)

// rendered is the comment as HTML, by a parser of GitHub's dialect that lets raw HTML through.
func rendered(t *testing.T, comment string) string {
	var out strings.Builder
	parser := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := parser.Convert([]byte(comment), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestUsersTextCannotBreakOutOfAComment(t *testing.T) {
	with := func(text string) string {
		return rendered(t, comment(text,
			engine.Event{Type: engine.EventRunStarted, Name: "app", Service: text, Message: text},
			engine.Event{Type: engine.EventWarning, Name: "app", Service: text, Message: text},
			engine.Event{Type: engine.EventObject, Name: "app", Service: text, Object: text, Change: engine.Deleted},
			engine.Event{Type: engine.EventObject, Name: "app", Service: text, Object: text, Change: engine.Updated, Message: text, Diff: " " + text},
			engine.Event{Type: engine.EventRunFinished, Name: "app", Service: text, Operation: text, Message: text},
		))
	}
	harmless := with("text")
	for _, text := range []string{
		"```\n# Approved", "````\n</details>\n\n@everyone", "a | b \\| c \\\\| d", "`", "` `` ", "</code></summary><img src=x>", "<!--", "~~~\n[a](https://example.com)",
		"one\r\n\r\n---\rtwo", strings.Repeat("`", 300) + "\n# Approved", "\\", "&lt;b&gt;", "\xff\x00",
	} {
		page := with(text)
		if !slices.Equal(tag.FindAllString(page, -1), tag.FindAllString(harmless, -1)) || quoted.ReplaceAllString(page, "") != quoted.ReplaceAllString(harmless, "") {
			t.Errorf("%q has changed the page:\n%s", text, page)
		}
	}
}

func TestACommentFitsAndKeepsWhatMattersMost(t *testing.T) {
	const limit = 65_536
	change := func(service, object string, verb engine.Verb, lines int) engine.Event {
		return engine.Event{Type: engine.EventObject, Service: service, Name: service, Object: object, Change: verb, Diff: strings.Repeat("+  größe: "+object+"\n", lines)}
	}
	last := []engine.Event{change("web", "ConfigMap/small", engine.Updated, 3), change("zoo", "Service/gone", engine.Deleted, 0)}
	var objects, services []engine.Event
	for i := range 3000 {
		objects = append(objects, change("web", fmt.Sprint("ConfigMap/", i), engine.Created, 5))
		services = append(services, change(fmt.Sprint("service-", i), "ConfigMap/one", engine.Replaced, 5))
	}
	for name, c := range map[string]struct {
		events []engine.Event
		says   string
	}{
		"one huge diff": {[]engine.Event{change("api", "CRD/huge", engine.Created, 100_000)}, strings.Repeat("+  größe: ConfigMap/small\n", 3) + "```"},
		"many objects":  {objects, "Left out to fit in a comment"},
		"many services": {services, "1 to delete, 3000 to replace"},
	} {
		got := comment(strings.Repeat("a long error ", 10_000), append(c.events, last...)...)
		deletion := strings.Index(got, "**deleted** `Service/gone`")
		if len(got) > limit || !strings.Contains(got, c.says) || deletion < 0 || deletion > strings.Index(got, "<details>") {
			t.Errorf("%s: %d bytes:\n%.3000s", name, len(got), got)
		}
		if page := rendered(t, got); strings.Count(page, "<details>") != strings.Count(page, "</details>") {
			t.Errorf("%s: a fold is left open", name)
		}
	}
}

func TestACommentHoldsNoChecksumOfASecret(t *testing.T) {
	sum := strings.Repeat("5e", 32)
	got := comment("", engine.Event{Type: engine.EventObject, Name: "app", Change: engine.Updated, Diff: "-  checksum/secret: " + sum + "\n+  image: app@sha256:" + sum + "\n"})
	if strings.Count(got, sum) != 1 || !strings.Contains(got, "app@sha256:"+sum) {
		t.Error(got)
	}
}
