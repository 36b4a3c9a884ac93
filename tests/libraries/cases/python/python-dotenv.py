import os
import tempfile
from pathlib import Path

from dotenv import dotenv_values, load_dotenv, set_key

load_dotenv()

TEXT = """# settings
export REGION=eu-west  # nearest
GREETING="Grüß\\nGott"
ENDPOINT=${API_URL}/${REGION}/${ABSENT:-v1}
API_KEY=from-the-file
"""


def run() -> dict:
    """Edits and loads a file of variables, with interpolation."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, ".env")
        file.write_text(TEXT, encoding="utf-8")
        set_key(file, "MOTTO", "it's fine")
        load_dotenv(file)
        return {"values": dotenv_values(file), "loaded": [os.getenv("ENDPOINT"), os.getenv("API_KEY")]}
