from charset_normalizer import from_bytes

TEXTS = {
    "cp1251": "Каждый человек имеет право на образование. Образование должно быть бесплатным и доступным.",
    "shift_jis": "今日は天気が良いので、友達と一緒に公園へ散歩に行きました。桜の花がとても綺麗でした。",
    "cp1252": "Le cœur a ses raisons : où êtes-vous allé cet été ? À la forêt, près du château d’Amboise.",
    "utf_16": "Zwölf Boxkämpfer jagen Viktor quer über den großen Sylter Deich.",
}


def run() -> dict:
    """Detects the encodings of four texts."""
    matches = {encoding: from_bytes(text.encode(encoding)).best() for encoding, text in TEXTS.items()}
    return {encoding: [match.encoding, match.language, str(match)] for encoding, match in matches.items()}
