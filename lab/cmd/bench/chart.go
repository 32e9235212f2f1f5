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
	axisLeft    = 340
	decadeWidth = 120
	decades     = 4
	chartWidth  = axisLeft + decades*decadeWidth + 120
	topMargin   = 56
	barPitch    = 15
	casePitch   = 3*barPitch + 14
	shortest    = 10 * time.Millisecond
)

var colours = map[string]string{"apache": "#d55e00", "ours": "#0072b2", floor: "#999999"}

func position(d time.Duration) float64 {
	return axisLeft + decadeWidth*math.Log10(float64(max(d, shortest))/float64(shortest))
}

// chart draws each median gap as a bar, with a whisker to the worst.
func (r *Results) chart() string {
	cases := r.cases()
	bottom := topMargin + len(cases)*casePitch
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12">`, chartWidth, bottom+8)
	draw(`<rect width="100%%" height="100%%" fill="white"/>`)
	draw(`<text x="10" y="20" font-size="14" font-weight="bold">Gap in acknowledged writes: median and worst, on a logarithmic scale</text>`)
	for tick, i := shortest, 0; i <= decades; tick, i = tick*10, i+1 {
		draw(`<path d="M%.0f %dV%d" stroke="#ddd"/>`, position(tick), topMargin-6, bottom)
		draw(`<text x="%.0f" y="%d" text-anchor="middle">%s</text>`, position(tick), topMargin-12, strings.Replace(seconds(tick), ".00", "", 1))
	}
	for i, c := range cases {
		top := topMargin + i*casePitch
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, axisLeft-10, top+barPitch+11, html.EscapeString(c.String()))
		for j, contender := range contenders.all {
			median, worst := spread(r.by(contender).in(c), gapOf)
			if median == 0 {
				continue
			}
			y := top + j*barPitch
			draw(`<rect x="%d" y="%d" width="%.1f" height="12" fill="%s"/>`, axisLeft, y, position(median)-axisLeft, colours[contender])
			draw(`<path d="M%.1f %dH%.1fv-3v6" stroke="black" fill="none"/>`, position(median), y+6, position(worst))
			draw(`<text x="%.1f" y="%d">%s %s</text>`, position(worst)+6, y+11, contender, seconds(median))
		}
	}
	draw(`</svg>`)
	return svg.String()
}
