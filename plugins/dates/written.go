package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// The patterns are compiled when they are first needed, because every call starts the program anew
// and most dates are in ISO 8601.
const (
	timeOfDayPattern = `(?:^|[ ,T])(?:AT )?(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?|\d{1,2} ?[AP]M) ?(Z|UTC|GMT|(?:UTC|GMT)?[-+][\d:]+)?$`
	ordinalPattern   = `(\d)(?:ST|ND|RD|TH)\b(?: OF\b)?`
)

var errNotADate = errors.New("is not a valid date: write it as 2026-03-08, 2026-03-08 14:30 or 2026-03-08T14:30:00+01:00")

// tidy gives text one case and one kind of space and dash. Spreadsheets and word processors have others.
func tidy(text string) string {
	replacer := strings.NewReplacer("\ufeff", "", "\u200e", "", "\u200f", "", "−", "-", "–", "-", "‑", "-", "A.M.", "AM", "P.M.", "PM")
	return strings.Join(strings.Fields(replacer.Replace(strings.ToUpper(text))), " ")
}

// parseWritten reads tidy text as a wall-clock time (see wallOf). The zone is nil unless the text has an offset.
// An error's message continues a sentence that starts with the text.
func parseWritten(text string) (wall time.Time, zone *time.Location, err error) {
	iso := strings.Replace(text, " ", "T", 1)
	if wall, ok := parseAny(iso, time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "20060102T150405"); ok {
		return wall, nil, nil
	}
	if t, ok := parseAny(iso, time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02Z07:00", "20060102T150405Z0700"); ok {
		return wallOf(t), time.FixedZone("", int(wallOf(t).Sub(t).Seconds())), nil
	}
	parts := regexp.MustCompile(timeOfDayPattern).FindStringSubmatch(text)
	if parts == nil {
		wall, err = parseDate(text)
		return wall, nil, err
	}
	if wall, err = parseDate(strings.TrimSuffix(text, parts[0])); err != nil {
		return wall, nil, err
	}
	reading, ok := parseAny(strings.ReplaceAll(parts[1], " ", ""), "15:04", "15:04:05", "3PM", "3:04PM", "3:04:05PM")
	if parts[2] != "" {
		zone, err = findZone(parts[2])
	}
	if !ok || err != nil {
		return wall, nil, errNotADate
	}
	return wall.Add(time.Duration(3600*reading.Hour()+60*reading.Minute()+reading.Second()) * time.Second), zone, nil
}

// parseDate reads a date with no time of day. It refuses one that has two readings.
func parseDate(text string) (time.Time, error) {
	text = regexp.MustCompile(ordinalPattern).ReplaceAllString(text, "$1")
	fields := strings.FieldsFunc(strings.Replace(text, "SEPT ", "SEP ", 1), func(c rune) bool { return strings.ContainsRune(" ,./-", c) })
	weekday := ""
	if len(fields) == 4 {
		weekday, fields = fields[0], fields[1:]
	}
	date, err := parseFields(strings.Join(fields, " "))
	if err != nil || weekday == "" {
		return date, err
	}
	if len(weekday) < 3 || !strings.HasPrefix(strings.ToUpper(date.Weekday().String()), weekday) {
		return date, fmt.Errorf("starts with %s, but %s is a %s", weekday, date.Format(time.DateOnly), date.Weekday())
	}
	return date, nil
}

// parseFields reads a year, a month and a day that are separated by spaces.
func parseFields(text string) (time.Time, error) {
	dayFirst, isDayFirst := parseAny(text, "2 1 2006")
	monthFirst, isMonthFirst := parseAny(text, "1 2 2006")
	if isDayFirst && isMonthFirst && !dayFirst.Equal(monthFirst) {
		return dayFirst, fmt.Errorf("is ambiguous: write %s if the day comes first, or %s if the month does",
			dayFirst.Format(time.DateOnly), monthFirst.Format(time.DateOnly))
	}
	if date, ok := parseAny(text, "2006 1 2", "20060102", "2 1 2006", "1 2 2006",
		"2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2006 Jan 2", "2006 January 2"); ok {
		return date, nil
	}
	if _, ok := parseAny(text, "2 1 06", "1 2 06", "2 Jan 06", "2 January 06", "Jan 2 06", "January 2 06"); ok {
		return time.Time{}, errors.New("is ambiguous, because its year has two digits: write it as 2026-03-08")
	}
	if whole, _, _ := strings.Cut(text, " "); len(whole) == 5 && strings.Trim(text, "0123456789 ") == "" {
		return time.Time{}, errors.New("is not a valid date. If it is a spreadsheet's day number, add that many days to 1899-12-30")
	}
	return time.Time{}, errNotADate
}

func parseAny(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
