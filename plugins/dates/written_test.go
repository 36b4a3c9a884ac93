package main

import (
	"strings"
	"testing"
	"time"
)

func TestDatesAreReadAsPeopleWriteThem(t *testing.T) {
	for want, forms := range map[string][]string{
		"2026-03-25T00:00:00Z": {
			"25/03/2026", "3/25/2026", "25.03.2026", "2026/3/25", "20260325", "25-Mar-2026", "25th of March 2026",
			"Wednesday, March 25, 2026", "\ufeff2026–03–25\r\n", "25\u00a0mar.\u00a02026", "3/25/2026 12:00:00 AM",
		},
		"2026-04-04T14:00:00Z": {
			"04/04/2026 14:00", "4/4/2026, 2:00\u202fPM", "April 4, 2026 at 2 p.m.", "2026-04-04  14:00:00.250 UTC",
			"Sat, 4 Apr 2026 15:00:00 +0100", "2026-04-04T09:00−05:00", "2026-04-04 16:00:00+02", "20260404T140000Z",
		},
	} {
		for _, form := range forms {
			got, err := (&clock{zone: time.UTC}).parse(form)
			if err != nil || got.Format(time.RFC3339) != want {
				t.Errorf("%q: got %s, %v; want %s", form, got, err, want)
			}
		}
	}
}

func TestADoubtfulDateIsRefusedWithItsCause(t *testing.T) {
	for form, want := range map[string]string{
		"03/04/2026":           "write 2026-04-03 if the day comes first, or 2026-03-04",
		"3.4.2026 10:00":       "is ambiguous",
		"25-Mar-26":            "two digits",
		"46106.5":              "spreadsheet",
		"Monday 25 March 2026": "is a Wednesday",
		"31/04/2026":           "not a valid date",
		"2026-03-25 14:00 EST": "not a valid date",
		"2026-03-25 14:00 PM":  "not a valid date",
		"2026-03-25 14:00 +99": "not a valid date",
		"14:00":                "not a valid date",
	} {
		if _, err := (&clock{zone: time.UTC}).parse(form); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %s", form, err, want)
		}
	}
}

func TestHolidaysAndOffsetsTakeTheSameForms(t *testing.T) {
	got, err := addTime(t.Context(), addArgs{
		timeArg:      timeArg{"24 Dec 2026", zoneArg{"UTC−5"}},
		BusinessDays: 1,
		holidaysArg:  holidaysArg{[]string{"12/25/2026 0:00"}},
	})
	if err != nil || got.Time != "2026-12-28T00:00:00-05:00" {
		t.Errorf("got %s, %v", got.Time, err)
	}
}
