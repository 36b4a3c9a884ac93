package main

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"toolcrib/toolcribtest"
)

func TestToolsAreWellDefined(t *testing.T) {
	if _, err := toolcribtest.Definitions(); err != nil {
		t.Error(err)
	}
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct{ name, tool, arguments, want string }{
		{"weeks when only America has changed its clocks", "convert_time",
			`{"time": "2026-03-10 09:00", "zone": "new york", "to": ["London"]}`, `"time":"2026-03-10T13:00:00Z","zone":"Europe/London"`},
		{"an offset as a zone", "convert_time",
			`{"time": "@0", "to": ["UTC+5:45"]}`, `"time":"1970-01-01T05:45:00+05:45"`},
		{"a skipped time moves forward", "add_time",
			`{"time": "2026-03-08 02:30", "zone": "America/New_York"}`, `skip 2026-03-08 02:30:00, so 2026-03-08 03:30:00`},
		{"a repeated time means its first occurrence", "add_time",
			`{"time": "2026-10-25 02:30", "zone": "Paris"}`, `"time":"2026-10-25T02:30:00+02:00"`},
		{"an offset picks the second occurrence", "add_time",
			`{"time": "2026-10-25T02:30+01:00", "zone": "Paris", "minutes": 5}`, `"time":"2026-10-25T02:35:00+01:00"`},
		{"a month ends at its last day", "add_time",
			`{"time": "2024-01-31", "months": 1}`, `"time":"2024-02-29T00:00:00Z"`},
		{"a day keeps the time of day", "add_time",
			`{"time": "2026-03-07 12:00", "zone": "Chicago", "days": 1}`, `"time":"2026-03-08T12:00:00-05:00"`},
		{"24 hours do not keep the time of day", "add_time",
			`{"time": "2026-03-07 12:00", "zone": "Chicago", "hours": 24}`, `"time":"2026-03-08T13:00:00-05:00"`},
		{"business days skip holidays", "add_time",
			`{"time": "2026-12-24", "business_days": 1, "holidays": ["2026-12-25"]}`, `"time":"2026-12-28T00:00:00Z"`},
		{"business days go backwards", "add_time",
			`{"time": "2026-12-28", "business_days": -2}`, `"time":"2026-12-24T00:00:00Z"`},
		{"a week can belong to the year before", "add_time",
			`{"time": "2027-01-01"}`, `"weekday":"Friday","iso_week":"2026-W53"`},
		{"an age", "time_between",
			`{"from": "1960-05-20", "to": "2026-05-19"}`, `"years":65,"months":11,"days":29,"hours":0`},
		{"a short day", "time_between",
			`{"from": "2026-03-08", "to": "2026-03-09", "zone": "Denver"}`, `"total_days":1,"business_days":1,"total_seconds":82800`},
		{"backwards", "time_between",
			`{"from": "2026-12-31", "to": "2026-12-01", "holidays": ["2026-12-25", "2026-12-26"]}`, `"total_days":-30,"business_days":-21`},
		{"the whole calendar", "time_between",
			`{"from": "0001-01-01", "to": "9999-12-31"}`, `"total_days":3652058`},
	} {
		t.Run(c.name, func(t *testing.T) {
			output, err := toolcribtest.NewHost().Run(t.Context(), c.tool, c.arguments)
			if data, _ := output.Data.(json.RawMessage); !strings.Contains(string(data), c.want) {
				t.Errorf("got %s, %v; want %s", data, err, c.want)
			}
		})
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"zone": "EST"}`:                     `unknown time zone "EST"`,
		`{"zone": "Local"}`:                   "unknown time zone",
		`{"zone": "+15"}`:                     "unknown time zone",
		`{"time": "2026-02-30"}`:              `"2026-02-30" is not a valid date`,
		`{"time": "@1700000000000"}`:          "outside the years",
		`{"time": "9999-12-31", "days": 1}`:   "outside the years",
		`{"holidays": ["the next Thursday"]}`: "the holiday",
	} {
		if _, err := toolcribtest.NewHost().Run(t.Context(), "add_time", arguments); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", arguments, err, want)
		}
	}
}

func TestCurrentTimeIsNow(t *testing.T) {
	before := time.Now().Unix()
	got, err := currentTime(t.Context(), zoneArg{"tokyo"})
	if err != nil || got.Unix < before || got.Unix > time.Now().Unix() || !strings.HasSuffix(got.Time, "+09:00") {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAddingAnIntervalLeadsToItsEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// Lord Howe changes by half an hour, and Samoa skipped 30 December 2011.
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "Pacific/Apia"} {
		zone := zoneArg{name}
		for range 2000 {
			start := time.Date(2011, 1, 1, 0, 30*random.IntN(48*500), 0, 0, time.UTC)
			end := start.Add(time.Duration(random.IntN(1<<random.IntN(16))) * 30 * time.Minute)
			from, to := start.Format(time.RFC3339), end.Format(time.RFC3339)
			s, err := timeBetween(t.Context(), betweenArgs{From: from, To: to, zoneArg: zone})
			if err != nil {
				t.Fatal(err)
			}
			got, err := addTime(t.Context(), addArgs{
				timeArg: timeArg{from, zone},
				Years:   s.Years, Months: s.Months, Days: s.Days, Hours: s.Hours, Minutes: s.Minutes,
			})
			if err != nil || got.Unix != end.Unix() {
				t.Fatalf("in %s, %s plus %+v is %s, %v; want %s", name, from, s.span, got.Time, err, to)
			}
		}
	}
}
