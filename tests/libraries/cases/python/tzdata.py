from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones


def run() -> dict:
    """`ZoneInfo` for every Australian zone and three others, in 1975, 2024 and 2050."""
    zones = sorted(zone for zone in available_timezones() if zone.startswith("Australia/"))
    moments = [datetime(year, 1, 15, 12, tzinfo=UTC) for year in (1975, 2024, 2050)]
    return {
        zone: [moment.astimezone(ZoneInfo(zone)).strftime("%F %R %Z%z") for moment in moments]
        for zone in [*zones, "America/Sao_Paulo", "Asia/Kathmandu", "Pacific/Apia"]
    }
