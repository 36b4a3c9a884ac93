from datetime import datetime, timedelta

import pytz


def run() -> dict:
    """Converts times across a change of clocks, and lists a country's zones."""
    london = pytz.timezone("Europe/London")
    before = london.localize(datetime(2024, 3, 31, 0, 30))
    try:
        london.localize(datetime(2024, 10, 27, 1, 30), is_dst=None)
    except pytz.AmbiguousTimeError as error:
        ambiguous = str(error)
    zones = pytz.country_timezones["AU"]
    return {
        "after": london.normalize(before + timedelta(hours=1)).strftime("%c %Z%z"),
        "australia": {zone: before.astimezone(pytz.timezone(zone)).isoformat() for zone in zones},
        "ambiguous": ambiguous,
        "zones": len(pytz.all_timezones),
    }
