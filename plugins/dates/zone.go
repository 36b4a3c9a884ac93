package main

import (
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // A sandbox has no zone files of its own.
)

var regions = []string{"", "America/", "Europe/", "Asia/", "Africa/", "Australia/", "Pacific/", "Atlantic/", "Indian/"}

// findZone accepts an IANA name, its city alone, or an offset.
func findZone(name string) (*time.Location, error) {
	name = strings.Join(strings.Fields(name), " ")
	upper := tidy(name)
	if upper == "UTC" || upper == "GMT" || upper == "Z" {
		return time.UTC, nil
	}
	if zone, ok := fixedZone(strings.TrimPrefix(strings.TrimPrefix(upper, "UTC"), "GMT")); ok {
		return zone, nil
	}
	// The database has a few abbreviations, but its EST is five hours behind UTC even in July, which
	// is seldom what is meant. "Local" would be the sandbox's zone, not the user's.
	if len(name) > 3 && upper != "LOCAL" {
		underscored := strings.ReplaceAll(name, " ", "_")
		for _, region := range regions {
			for _, candidate := range []string{underscored, capitalize(underscored)} {
				if zone, err := time.LoadLocation(region + candidate); err == nil {
					return zone, nil
				}
			}
		}
	}
	return nil, fmt.Errorf("unknown time zone %q: use an IANA name such as America/New_York, or an offset such as -05:00", name)
}

// fixedZone reads an offset such as +2, -0800 or +05:30.
func fixedZone(offset string) (*time.Location, bool) {
	if hours, _, _ := strings.Cut(offset, ":"); len(hours) == 2 {
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range []string{"-07:00", "-0700", "-07"} {
		t, err := time.Parse(layout, offset)
		if _, seconds := t.Zone(); err == nil && max(seconds, -seconds) <= 14*3600 {
			return time.FixedZone(t.Format("-07:00"), seconds), true
		}
	}
	return nil, false
}

// capitalize turns america/new_york into America/New_York.
func capitalize(name string) string {
	letters := []byte(strings.ToLower(name))
	for i, c := range letters {
		if 'a' <= c && c <= 'z' && (i == 0 || letters[i-1] == '/' || letters[i-1] == '_') {
			letters[i] -= 'a' - 'A'
		}
	}
	return string(letters)
}
