package jobs

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Filter picks jobs by what their headers say. Fields that are zero pick all.
type Filter struct {
	// A job must have ended at or after Since, and before Until.
	Since, Until time.Time
	// User is a name or a number.
	User string
}

func (f Filter) keeps(job *recording, user string) bool {
	end := time.Unix(0, job.end)
	return !end.Before(f.Since) && (f.Until.IsZero() || end.Before(f.Until)) &&
		(f.User == "" || f.User == user || f.User == strconv.Itoa(job.uid))
}

// days matches the ages that time.ParseDuration lacks.
var days = regexp.MustCompile(`^(\d{1,4}(?:\.\d+)?)([dw])$`)

// ParseTime reads an age or a date. A date without a time of day runs from start to end, which are otherwise equal.
func ParseTime(value string, now time.Time) (start, end time.Time, err error) {
	value = strings.TrimSpace(value)
	age, err := time.ParseDuration(value)
	if match := days.FindStringSubmatch(value); match != nil {
		var count float64
		count, err = strconv.ParseFloat(match[1], 64)
		age = time.Duration(count * map[string]float64{"d": 24, "w": 7 * 24}[match[2]] * float64(time.Hour))
	}
	if err == nil && age >= 0 {
		return now.Add(-age), now.Add(-age), nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, value, now.Location()); err == nil {
		return day, day.AddDate(0, 0, 1), nil
	}
	value = strings.Replace(value, " ", "T", 1)
	for _, layout := range []string{"2006-01-02T15:04", "2006-01-02T15:04:05", time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, value, now.Location()); err == nil {
			return moment, moment, nil
		}
	}
	return start, end, errors.New("give an age such as 12h or 7d, or a date such as 2026-03-01 or 2026-03-01T14:30")
}
