package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// writeTable prints rows under their headings. It leaves out an optional column that is empty in every row.
func writeTable(out io.Writer, headings []string, rows [][]string, optional ...string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	used := make([]bool, len(headings))
	for i := range headings {
		used[i] = !slices.Contains(optional, headings[i]) || slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" })
	}
	for _, row := range slices.Concat([][]string{headings}, rows) {
		var cells []string
		for i, cell := range row {
			if used[i] {
				cells = append(cells, cmp.Or(strings.Join(strings.Fields(Printable(cell)), " "), "-"))
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
