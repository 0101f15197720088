package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Table prints rows under their headings, if it has any. It leaves out an optional column that is empty in every row.
func Table(out io.Writer, headings []string, rows [][]string, optional ...string) error {
	omitted := map[int]bool{}
	for i, heading := range headings {
		omitted[i] = slices.Contains(optional, heading) && !slices.ContainsFunc(rows, func(row []string) bool { return row[i] != "" })
	}
	if headings != nil {
		rows = slices.Concat([][]string{headings}, rows)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		var cells []string
		for i, cell := range row {
			if !omitted[i] {
				cells = append(cells, cmp.Or(strings.Join(strings.Fields(Printable(cell)), " "), "-"))
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
