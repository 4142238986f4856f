package main

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// contender is a column of the table.
type contender int

const (
	byPennant contender = iota
	byStock
	byFloor
)

func (c contender) String() string { return [...]string{"Pennant", "stock", "floor"}[c] }

// quantity is a measured value. The zero quantity is one that was not measured.
type quantity struct {
	value    float64
	unit     string
	measured bool
}

func seconds(d time.Duration) quantity      { return quantity{d.Seconds(), " s", true} }
func milliseconds(d time.Duration) quantity { return quantity{d.Seconds() * 1e3, " ms", true} }
func megabytes(bytes uint64) quantity       { return quantity{float64(bytes) / 1e6, " MB", true} }
func times(factor float64) quantity         { return quantity{factor, "x", true} }
func number(n float64) quantity             { return quantity{n, "", true} }

// String gives three significant digits, or all of the whole ones.
func (q quantity) String() string {
	switch {
	case !q.measured:
		return ""
	case q.value >= 100:
		return fmt.Sprintf("%.0f%s", q.value, q.unit)
	}
	return strconv.FormatFloat(q.value, 'g', 3, 64) + q.unit
}

// percentile is by nearest rank, so it is always one of the samples.
func percentile(samples []time.Duration, p float64) time.Duration {
	rank := int(math.Ceil(p * float64(len(samples)) / 100))
	return slices.Sorted(slices.Values(samples))[max(rank, 1)-1]
}

// target bounds Pennant's value of one figure.
type target struct {
	figure, text string
	// bound is in the figure's unit or, if relative, a multiple of the peer's value.
	bound    float64
	relative bool
	peer     contender
	// met compares Pennant's value with the bound.
	met func(value, bound float64) bool
}

func under(value, bound float64) bool   { return value < bound }
func atMost(value, bound float64) bool  { return value <= bound }
func atLeast(value, bound float64) bool { return value >= bound }

func (t target) judge(row [3]quantity) string {
	bound := t.bound
	if t.relative {
		bound *= row[t.peer].value
	}
	switch {
	case !row[byPennant].measured || t.relative && !row[t.peer].measured:
		return "not judged"
	case t.met(row[byPennant].value, bound):
		return "met"
	}
	return "MISSED"
}

// results are one workload's figures, in the order in which they were first taken.
type results struct {
	figures []string
	rows    map[string][3]quantity
}

func (r *results) set(figure string, who contender, q quantity) {
	if r.rows == nil {
		r.rows = map[string][3]quantity{}
	}
	row, known := r.rows[figure]
	if !known {
		r.figures = append(r.figures, figure)
	}
	row[who] = q
	r.rows[figure] = row
}

const rowFormat = "| %-8s | %-46s | %9s | %11s | %9s | %s |\n"

func printHeading(out io.Writer, machine string, scale float64) {
	fmt.Fprintln(out, machine)
	if scale != 1 {
		fmt.Fprintf(out, "Sizes are %v times those that the rows name, and the targets are meant for full size.\n", scale)
	}
	fmt.Fprintf(out, "\n"+rowFormat, "Workload", "Figure", "Pennant", "Tuned stock", "Floor", "Target")
	fmt.Fprintln(out, "|----------|------------------------------------------------|----------:|------------:|----------:|--------|")
}

// print has a row for every target, also for one whose figure was never taken.
func (r *results) print(out io.Writer, workload string, targets []target) {
	figures, verdicts := slices.Clone(r.figures), map[string][]string{}
	for _, t := range targets {
		verdicts[t.figure] = append(verdicts[t.figure], t.text+": "+t.judge(r.rows[t.figure]))
		if !slices.Contains(figures, t.figure) {
			figures = append(figures, t.figure)
		}
	}
	for _, figure := range figures {
		row := r.rows[figure]
		fmt.Fprintf(out, rowFormat, workload, figure, row[byPennant], row[byStock], row[byFloor], strings.Join(verdicts[figure], "; "))
		workload = ""
	}
}

// largestFirst lists amounts by name, for the log.
func largestFirst[N int | float64](amounts map[string]N, format string) string {
	var names []string
	for name, amount := range amounts {
		if amount > 0 {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(amounts[b], amounts[a]), cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf(format, amounts[name], name)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}
