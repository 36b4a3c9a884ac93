from datetime import datetime

from dateutil import parser, rrule, tz
from dateutil.relativedelta import FR, relativedelta


def run() -> dict:
    """Parses dates, expands a recurrence and converts between named time zones."""
    new_york = tz.gettz("America/New_York")
    start = datetime(2024, 1, 31, 9, tzinfo=new_york)
    texts = ["Thu, 25 Sep 2003 10:49:41 -0300", "due on 3rd of May 2041 at 5pm", "20240229T1200Z"]
    meetings = rrule.rrulestr("FREQ=MONTHLY;BYDAY=2SU;COUNT=4", dtstart=start)
    return {
        "parsed": [parser.parse(text, fuzzy=True).isoformat() for text in texts],
        "meetings": [day.astimezone(tz.gettz("Asia/Kathmandu")).isoformat() for day in meetings],
        "friday": (start + relativedelta(months=2, weekday=FR(-1))).isoformat(),
        "ambiguous": tz.datetime_ambiguous(datetime(2024, 11, 3, 1, 30), new_york),
    }
