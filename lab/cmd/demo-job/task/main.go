// Task finds each year's highest temperature in NCDC weather records, as a Hadoop Pipes program.
package main

import (
	"fmt"
	"log"
	"math"
	"strconv"
	"strings"

	"zkfc/lab/pipes"
)

const (
	yearFrom, yearTo               = 15, 19
	temperatureFrom, temperatureTo = 87, 92
	qualityAt                      = 92

	missing     = "+9999"
	goodQuality = "01459"
)

func main() {
	if err := pipes.Run(pipes.Task{Map: reading, Reduce: highest}); err != nil {
		log.Fatal(err)
	}
}

func reading(_, record string, emit pipes.Emit) error {
	if len(record) <= qualityAt {
		return fmt.Errorf("the record %q is too short", record)
	}
	temperature := record[temperatureFrom:temperatureTo]
	if temperature != missing && strings.IndexByte(goodQuality, record[qualityAt]) >= 0 {
		emit(record[yearFrom:yearTo], temperature)
	}
	return nil
}

func highest(year string, temperatures []string, emit pipes.Emit) error {
	top := math.MinInt
	for _, text := range temperatures {
		temperature, err := strconv.Atoi(text)
		if err != nil {
			return fmt.Errorf("a temperature of %s: %w", year, err)
		}
		top = max(top, temperature)
	}
	emit(year, strconv.Itoa(top))
	return nil
}
