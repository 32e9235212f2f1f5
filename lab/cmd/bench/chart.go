package main

import (
	"fmt"
	"html"
	"math"
	"strings"
	"time"
)

// The chart's geometry, in pixels. Its axis is logarithmic from shortest.
const (
	axisLeft    = 220
	decadeWidth = 150
	decades     = 4
	chartWidth  = axisLeft + decades*decadeWidth + 50
	topMargin   = 56
	linePitch   = 18
	shortest    = 10 * time.Millisecond
)

var colours = map[string]string{"apache": "#d55e00", "ours": "#0072b2", floor: "#777777"}

func position(d time.Duration) float64 {
	return axisLeft + decadeWidth*math.Log10(float64(max(d, shortest))/float64(shortest))
}

type canvas struct{ strings.Builder }

func (c *canvas) draw(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

// chart draws each median gap as a dot, with a whisker to the worst.
func (r *Results) chart() string {
	var lines, svg canvas
	y := topMargin
	for _, cases := range r.tables() {
		y += linePitch
		lines.draw(`<text x="10" y="%d" font-weight="bold">%s</text>`, y, html.EscapeString(cases[0].Kind.title()))
		for _, c := range cases {
			y += linePitch
			r.drawLine(&lines, c, y)
		}
		y += linePitch / 2
	}
	svg.draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`, chartWidth, y+8)
	svg.draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	svg.draw(`<text x="10" y="20" font-size="14">Gap in acknowledged writes, median and worst: <tspan fill="%s">● Apache</tspan> `+
		`<tspan fill="%s">● ours</tspan> <tspan fill="%s">| floor</tspan></text>`, colours["apache"], colours["ours"], colours[floor])
	for tick, i := shortest, 0; i <= decades; tick, i = tick*10, i+1 {
		svg.draw(`<path d="M%.0f %dV%d" stroke="#ddd"/>`, position(tick), topMargin-6, y)
		svg.draw(`<text x="%.0f" y="%d" text-anchor="middle">%s</text>`, position(tick), topMargin-12, strings.Replace(seconds(tick), ".00", "", 1))
	}
	return svg.String() + lines.String() + "</svg>\n"
}

func (r *Results) drawLine(svg *canvas, c Case, baseline int) {
	y := baseline - 4
	svg.draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, axisLeft-10, baseline, html.EscapeString(c.title()))
	apache, ours, direct := r.line(c)
	leftmost, _ := spread(ours, gapOf)
	if median, _ := spread(direct, gapOf); median > 0 {
		svg.draw(`<path d="M%.1f %dv14" stroke="%s" stroke-width="2"/>`, position(median), y-7, colours[floor])
		leftmost = min(leftmost, median)
	}
	_, rightmost := spread(append(apache, ours...), gapOf)
	// The labels stand outside the marks, which may be close together.
	for _, mark := range []struct {
		all    samples
		x      float64
		anchor string
	}{{apache, position(rightmost) + 8, "start"}, {ours, position(leftmost) - 8, "end"}} {
		if len(mark.all) == 0 {
			continue
		}
		median, worst := spread(mark.all, gapOf)
		colour := colours[mark.all[0].Contender]
		svg.draw(`<path d="M%.1f %dH%.1fv-3v6" stroke="%s" fill="none"/>`, position(median), y, position(worst), colour)
		svg.draw(`<circle cx="%.1f" cy="%d" r="4" fill="%s"/>`, position(median), y, colour)
		svg.draw(`<text x="%.1f" y="%d" text-anchor="%s" fill="%s">%s</text>`, mark.x, baseline, mark.anchor, colour, seconds(median))
	}
}
