// Date arithmetic and time zones, which models get wrong when they work them out themselves.
package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolcrib"
)

func init() {
	capabilities := []string{"time"}
	toolcrib.Register(toolcrib.Tool{
		Name:         "current_time",
		Description:  "Gives the current date, time and weekday in a time zone.",
		ReadOnly:     true,
		Capabilities: capabilities,
	}, currentTime)
	// None is marked Idempotent: each accepts "now", so a cached answer could be stale.
	toolcrib.Register(toolcrib.Tool{
		Name:         "convert_time",
		Description:  "Gives one moment as it is in other time zones, with daylight saving time applied.",
		ReadOnly:     true,
		Capabilities: capabilities,
	}, convertTime)
	toolcrib.Register(toolcrib.Tool{
		Name: "add_time",
		Description: "Adds to or subtracts from a date: years and months first, then weeks and days, business " +
			"days, and hours, minutes and seconds. With nothing to add, it gives a date's weekday and week number.",
		ReadOnly:     true,
		Capabilities: capabilities,
	}, addTime)
	toolcrib.Register(toolcrib.Tool{
		Name: "time_between",
		Description: "Measures from one date or time to another: in years, months and days (as for an age), " +
			"and as totals of days, business days and seconds. All are negative if the end comes first.",
		ReadOnly:     true,
		Capabilities: capabilities,
	}, timeBetween)
}

func main() {}

type zoneArg struct {
	Zone string `json:"zone" default:"UTC" description:"The time zone: Europe/Paris, Tokyo, UTC or +05:30. A time with no offset is read in it."`
}

type timeArg struct {
	Time string `json:"time" default:"now" description:"2026-03-08, 2026-03-08 14:30, 8 March 2026 2:30 PM, RFC 3339, @ followed by Unix seconds, now or today."`
	zoneArg
}

type holidaysArg struct {
	Holidays []string `json:"holidays,omitempty" maxItems:"1000" description:"Dates, such as 2026-12-25, that are not business days. Saturdays and Sundays never are."`
}

// moment is a time with the facts that people ask about it.
type moment struct {
	Time           string `json:"time"`
	Zone           string `json:"zone"`
	Abbreviation   string `json:"abbreviation"`
	DaylightSaving bool   `json:"daylight_saving"`
	Weekday        string `json:"weekday"`
	ISOWeek        string `json:"iso_week"`
	Unix           int64  `json:"unix"`
}

func describe(t time.Time) moment {
	year, week := t.ISOWeek()
	return moment{
		Time:           t.Format(time.RFC3339),
		Zone:           t.Location().String(),
		Abbreviation:   t.Format("MST"),
		DaylightSaving: t.IsDST(),
		Weekday:        t.Weekday().String(),
		ISOWeek:        fmt.Sprintf("%04d-W%02d", year, week),
		Unix:           t.Unix(),
	}
}

func currentTime(_ context.Context, args zoneArg) (moment, error) {
	c, err := newClock(args.Zone)
	if err != nil {
		return moment{}, err
	}
	return describe(c.now), nil
}

type convertArgs struct {
	timeArg
	To []string `json:"to" minItems:"1" maxItems:"50" description:"The time zones to convert to."`
}

type conversion struct {
	From  moment   `json:"from"`
	To    []moment `json:"to"`
	Notes []string `json:"notes,omitempty"`
}

func convertTime(_ context.Context, args convertArgs) (conversion, error) {
	c, t, err := args.parse()
	if err != nil {
		return conversion{}, err
	}
	answer := conversion{From: describe(t), Notes: c.notes}
	for _, name := range args.To {
		zone, err := findZone(name)
		if err != nil {
			return conversion{}, err
		}
		answer.To = append(answer.To, describe(t.In(zone)))
	}
	return answer, nil
}

func (args timeArg) parse() (*clock, time.Time, error) {
	c, err := newClock(args.Zone)
	if err != nil {
		return nil, time.Time{}, err
	}
	t, err := c.parse(args.Time)
	return c, t, err
}

// The bounds keep every sum far from overflow.
type addArgs struct {
	timeArg
	Years        int `json:"years,omitempty" minimum:"-9999" maximum:"9999"`
	Months       int `json:"months,omitempty" minimum:"-120000" maximum:"120000" description:"If the resulting month is too short for the day, its last day is used."`
	Weeks        int `json:"weeks,omitempty" minimum:"-500000" maximum:"500000"`
	Days         int `json:"days,omitempty" minimum:"-4000000" maximum:"4000000" description:"Calendar days, which keep the time of day when the clocks change."`
	BusinessDays int `json:"business_days,omitempty" minimum:"-100000" maximum:"100000"`
	Hours        int `json:"hours,omitempty" minimum:"-1e8" maximum:"1e8" description:"Elapsed hours."`
	Minutes      int `json:"minutes,omitempty" minimum:"-1e10" maximum:"1e10"`
	Seconds      int `json:"seconds,omitempty" minimum:"-1e12" maximum:"1e12"`
	holidaysArg
}

type sum struct {
	moment
	Notes []string `json:"notes,omitempty"`
}

func addTime(_ context.Context, args addArgs) (sum, error) {
	c, t, err := args.parse()
	if err != nil {
		return sum{}, err
	}
	holidays, err := parseHolidays(args.Holidays)
	if err != nil {
		return sum{}, err
	}
	start := wallOf(t)
	wall := addMonths(start, 12*args.Years+args.Months).AddDate(0, 0, 7*args.Weeks+args.Days)
	// Keep t if the wall-clock time is unchanged. In a repeated hour, t may be the second occurrence,
	// and resolve would pick the first.
	if wall = holidays.addBusinessDays(wall, args.BusinessDays); !wall.Equal(start) {
		t = c.resolve(wall)
	}
	// Add in seconds, because a time.Duration overflows at 292 years.
	t = time.Unix(t.Unix()+int64(3600*args.Hours+60*args.Minutes+args.Seconds), 0).In(c.zone)
	if !inRange(t) {
		return sum{}, errors.New("the result is outside the years 1 to 9999")
	}
	return sum{describe(t), c.notes}, nil
}

type betweenArgs struct {
	From string `json:"from" description:"2026-03-08, 2026-03-08 14:30, 8 March 2026 2:30 PM, RFC 3339, @ followed by Unix seconds, now or today."`
	To   string `json:"to" default:"now" description:"In the same formats as from. Business days count the later date and not the earlier."`
	zoneArg
	holidaysArg
}

type interval struct {
	span
	TotalDays    int      `json:"total_days"`
	BusinessDays int      `json:"business_days"`
	TotalSeconds int64    `json:"total_seconds"`
	Notes        []string `json:"notes,omitempty"`
}

func timeBetween(_ context.Context, args betweenArgs) (interval, error) {
	c, from, err := timeArg{args.From, args.zoneArg}.parse()
	if err != nil {
		return interval{}, err
	}
	to, err := c.parse(args.To)
	if err != nil {
		return interval{}, err
	}
	holidays, err := parseHolidays(args.Holidays)
	if err != nil {
		return interval{}, err
	}
	return interval{
		span:         spanBetween(from, to),
		TotalDays:    dayNumber(wallOf(to)) - dayNumber(wallOf(from)),
		BusinessDays: holidays.businessDaysBetween(wallOf(from), wallOf(to)),
		TotalSeconds: to.Unix() - from.Unix(),
		Notes:        c.notes,
	}, nil
}
