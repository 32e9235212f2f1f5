package main

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	stations           = 6 // A file, and so a map task, for each.
	readingsPerStation = 20_000

	firstYear, years = 1901, 10
	frozenYear       = 1904 // Never above zero.
	brokenYear       = 1907 // Has no usable reading.
)

// writeWeather fills dir with NCDC records and returns what the job should
// answer. That comes from how each reading was made, never from its text, so it
// shares neither the task's offsets nor its filter.
func writeWeather(dir string) (answer string, err error) {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	random := rand.New(rand.NewPCG(1901, 1910))
	oneOf := func(codes ...int) int { return codes[random.IntN(len(codes))] }
	usable := map[int][]int{}
	for station := range stations {
		var file bytes.Buffer
		for range readingsPerStation {
			year, tenths, quality := firstYear+random.IntN(years), int(60*random.NormFloat64())+80, oneOf(0, 1, 4, 5, 9)
			// A bad reading is hotter than any good one, so letting one through changes the answer.
			switch fault := random.IntN(20); {
			case fault == 0:
				tenths = 9999
			case fault == 1 || year == brokenYear:
				tenths, quality = 700+random.IntN(200), oneOf(2, 3, 6, 7)
			case year == frozenYear:
				tenths -= 500
				fallthrough
			default:
				usable[year] = append(usable[year], tenths)
			}
			fmt.Fprintf(&file, "0000%06d99999%04d%02d%02d%02d004+60450+022267FM-12+001499999V0202701N008219999999N0000001N9%+05d%d+99999102001\n",
				29000+station, year, 1+random.IntN(12), 1+random.IntN(28), random.IntN(24), tenths, quality)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint("station-", station)), file.Bytes(), 0o644); err != nil {
			return "", err
		}
	}
	var lines strings.Builder
	for _, year := range slices.Sorted(maps.Keys(usable)) {
		fmt.Fprintf(&lines, "%d\t%d\n", year, slices.Max(usable[year]))
	}
	return lines.String(), nil
}
