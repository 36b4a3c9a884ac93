package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// clock parses times in one zone. It adds a note for each time that a clock change skips or repeats.
type clock struct {
	zone  *time.Location
	now   time.Time
	notes []string
}

func newClock(zoneName string) (*clock, error) {
	zone, err := findZone(zoneName)
	if err != nil {
		return nil, err
	}
	return &clock{zone: zone, now: time.Now().Truncate(time.Second).In(zone)}, nil
}

func (c *clock) parse(text string) (time.Time, error) {
	t, err := c.recognize(tidy(text))
	if err != nil {
		return t, fmt.Errorf("%q %w", text, err)
	}
	if t = t.Truncate(time.Second).In(c.zone); !inRange(t) {
		return t, fmt.Errorf("%q is outside the years 1 to 9999", text)
	}
	return t, nil
}

func (c *clock) recognize(text string) (time.Time, error) {
	switch {
	case text == "NOW":
		return c.now, nil
	case text == "TODAY":
		text = c.now.Format(time.DateOnly)
	case strings.HasPrefix(text, "@"):
		seconds, err := strconv.ParseInt(text[1:], 10, 56)
		if err != nil {
			return time.Time{}, errNotADate
		}
		return time.Unix(seconds, 0), nil
	}
	wall, zone, err := parseWritten(text)
	if err != nil {
		return wall, err
	}
	if zone == nil {
		return c.resolve(wall.Truncate(time.Second)), nil
	}
	t, _ := findInstant(wall, zone)
	return t, nil
}

// resolve converts a wall-clock time to an instant, and adds a note if the zone skips or repeats it.
func (c *clock) resolve(wall time.Time) time.Time {
	t, matches := findInstant(wall, c.zone)
	reading := wall.Format(time.DateTime)
	switch matches {
	case 0:
		c.notes = append(c.notes, fmt.Sprintf("The clocks in %s skip %s, so %s was used.", c.zone, reading, t.Format(time.DateTime)))
	case 2:
		c.notes = append(c.notes, fmt.Sprintf("%s happens twice in %s, and the first was used.", reading, c.zone))
	}
	return t
}

// findInstant returns the first instant at which the zone's clocks show wall, and the number of such
// instants. If a clock change skips wall, the result is moved forward by the length of the gap.
// time.Date guarantees neither choice.
func findInstant(wall time.Time, zone *time.Location) (t time.Time, matches int) {
	withOffsetAt := func(shift time.Duration) time.Time {
		_, offset := wall.Add(shift).In(zone).Zone()
		return wall.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	before, after := withOffsetAt(-24*time.Hour), withOffsetAt(24*time.Hour)
	switch beforeMatches, afterMatches := wallOf(before).Equal(wall), wallOf(after).Equal(wall); {
	case beforeMatches && afterMatches && !before.Equal(after):
		return before, 2
	case beforeMatches:
		return before, 1
	case afterMatches:
		return after, 1
	}
	return before, 0
}

// wallOf returns the wall-clock time at t. It is represented in UTC, where every day has 24 hours.
func wallOf(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

func inRange(t time.Time) bool { return t.Year() >= 1 && t.Year() <= 9999 }
