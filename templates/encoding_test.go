package templates_test

import "testing"

func TestATemplateRendersTheSameHoweverItWasSaved(t *testing.T) {
	for name, saved := range map[string]string{
		"byte order mark and CRLF": "\ufeffé\r\n{{v}}",
		"UTF-16LE":                 "\xff\xfe\xe9\x00\r\x00\n\x00{\x00{\x00v\x00}\x00}\x00",
		"UTF-16BE":                 "\xfe\xff\x00\xe9\x00\n\x00{\x00{\x00v\x00}\x00}",
	} {
		out, err := folder(saved, nil).Render(t.Context(), "templates/t.j2", map[string]any{"v": "x"})
		if err != nil || out.Text != "é\nx" {
			t.Errorf("%s: got %v, %v", name, out, err)
		}
	}
}
