from datetime import UTC, datetime, timedelta

from babel import Locale, dates, lists, numbers


def run() -> dict:
    """Money, dates, durations and lists in five locales."""
    moment = datetime(2024, 3, 31, 1, 30, tzinfo=UTC)
    return {
        locale: [
            numbers.format_currency(1234567.891, "EUR", locale=locale),
            numbers.format_compact_decimal(1234567, locale=locale, fraction_digits=1),
            dates.format_datetime(moment, "full", tzinfo=dates.get_timezone("Europe/Paris"), locale=locale),
            dates.format_timedelta(timedelta(days=-3), add_direction=True, locale=locale),
            lists.format_list(["a", "b", "c"], locale=locale),
            Locale.parse(locale).territories["CH"],
        ]
        for locale in ["en_US", "de_DE", "hi_IN", "ja_JP", "ar_EG"]
    }
