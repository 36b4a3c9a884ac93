package main

import (
	"fmt"
	"time"
)

const secondsPerDay = 24 * 3600

// dayNumber returns the number of days from 1 January 1970 to a wall-clock time (see wallOf).
func dayNumber(wall time.Time) int {
	return int(wall.Truncate(24*time.Hour).Unix() / secondsPerDay)
}

// addMonths clamps the day to the end of a shorter month. time.AddDate would overflow into the next.
func addMonths(wall time.Time, months int) time.Time {
	first := wall.AddDate(0, 0, 1-wall.Day()).AddDate(0, months, 0)
	return first.AddDate(0, 0, min(wall.Day(), first.AddDate(0, 1, -1).Day())-1)
}

// span is a length of time in calendar units. Adding it to the earlier time with add_time gives the later.
type span struct {
	Years   int `json:"years"`
	Months  int `json:"months"`
	Days    int `json:"days"`
	Hours   int `json:"hours"`
	Minutes int `json:"minutes"`
	Seconds int `json:"seconds"`
}

func spanBetween(from, to time.Time) span {
	sign := 1
	if to.Before(from) {
		from, to, sign = to, from, -1
	}
	start, end := wallOf(from), wallOf(to)
	advance := func(months, days int) time.Time {
		if months == 0 && days == 0 {
			return from
		}
		t, _ := findInstant(addMonths(start, months).AddDate(0, 0, days), from.Location())
		return t
	}
	months := max(0, 12*(end.Year()-start.Year())+int(end.Month()-start.Month()))
	for advance(months, 0).After(to) {
		months--
	}
	days := max(0, dayNumber(end)-dayNumber(addMonths(start, months)))
	for advance(months, days).After(to) {
		days--
	}
	rest := sign * int(to.Unix()-advance(months, days).Unix())
	return span{
		Years:   sign * months / 12,
		Months:  sign * months % 12,
		Days:    sign * days,
		Hours:   rest / 3600,
		Minutes: rest / 60 % 60,
		Seconds: rest % 60,
	}
}

// holidays is a set of day numbers.
type holidays map[int]bool

func parseHolidays(dates []string) (holidays, error) {
	set := holidays{}
	for _, date := range dates {
		wall, _, err := parseWritten(tidy(date))
		if err != nil {
			return nil, fmt.Errorf("the holiday %q %w", date, err)
		}
		set[dayNumber(wall)] = true
	}
	return set, nil
}

func isWeekday(day int) bool {
	weekday := time.Unix(int64(day)*secondsPerDay, 0).UTC().Weekday()
	return weekday != time.Saturday && weekday != time.Sunday
}

func (h holidays) addBusinessDays(wall time.Time, count int) time.Time {
	step := 1
	if count < 0 {
		step = -1
	}
	day := dayNumber(wall)
	for count != 0 {
		if day += step; isWeekday(day) && !h[day] {
			count -= step
		}
	}
	return wall.AddDate(0, 0, day-dayNumber(wall))
}

// businessDaysBetween counts the business days after the earlier date, up to and including the later.
func (h holidays) businessDaysBetween(from, to time.Time) int {
	first, last := dayNumber(from), dayNumber(to)
	if last < first {
		return -h.businessDaysBetween(to, from)
	}
	weeks := (last - first) / 7
	count := 5 * weeks
	for day := first + 7*weeks + 1; day <= last; day++ {
		if isWeekday(day) {
			count++
		}
	}
	for day := range h {
		if first < day && day <= last && isWeekday(day) {
			count--
		}
	}
	return count
}
