// Package text writes numbers and names for people to read in a terminal.
package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

var (
	timeUnits = []string{"ns", "µs", "ms", "s"}
	sizeUnits = []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}
)

// Seconds converts nanoseconds.
func Seconds(nanoseconds int64) float64 { return float64(nanoseconds) / 1e9 }

// Duration writes nanoseconds with three significant digits, as in "12.3 ms".
func Duration(nanoseconds int64) string {
	if nanoseconds == 0 {
		return "0 s"
	}
	return scaled(float64(nanoseconds), 1000, timeUnits...)
}

// Bytes writes a size with three significant digits, as in "4.00 KiB".
func Bytes(bytes int64) string { return size(float64(bytes)) }

// Rate writes a bandwidth, as in "1.50 GiB/s", or "-" if no time passed.
func Rate(bytes, nanoseconds int64) string {
	if nanoseconds <= 0 {
		return "-"
	}
	return size(float64(bytes)/Seconds(nanoseconds)) + "/s"
}

func size(bytes float64) string {
	if math.Abs(bytes) < 1023.5 {
		return Count(int64(math.Round(bytes))) + " B"
	}
	return scaled(bytes, 1024, sizeUnits...)
}

func scaled(value, step float64, units ...string) string {
	unit := 0
	for ; math.Abs(value) >= 999.5 && unit < len(units)-1; unit++ {
		value /= step
	}
	switch magnitude := math.Abs(value); {
	case unit == 0 || magnitude >= 99.95:
		return Count(int64(math.Round(value))) + " " + units[unit]
	case magnitude >= 9.995:
		return fmt.Sprintf("%.1f %s", value, units[unit])
	default:
		return fmt.Sprintf("%.2f %s", value, units[unit])
	}
}

// Count writes an integer with commas, as in "2,126".
func Count[N int | int64](n N) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(int64(n), 10), "-")
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	if negative {
		return "-" + digits
	}
	return digits
}

// Plural writes a count and its regular noun, as in "1 rank" and "2 ranks".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Percent writes a share. Only none is "0%", and only all is "100%".
func Percent(part, whole int64) string {
	if whole == 0 {
		return "-"
	}
	share := 100 * float64(part) / float64(whole)
	switch {
	case share > 0 && share < 1:
		return "<1%"
	case share > 99 && share < 100:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", share)
}

// Ranges writes ascending numbers as in "0-3,7".
func Ranges(numbers []int) string {
	var ranges []string
	for first := 0; first < len(numbers); {
		last := first
		for last+1 < len(numbers) && numbers[last+1] <= numbers[last]+1 {
			last++
		}
		ranges = append(ranges, Range(numbers[first], numbers[last]))
		first = last + 1
	}
	return strings.Join(ranges, ",")
}

// Range writes the numbers from first to last as in "0-3" or "7".
func Range(first, last int) string {
	if first == last {
		return strconv.Itoa(first)
	}
	return fmt.Sprintf("%d-%d", first, last)
}
