"""The plug-ins that docs/sdk.md shows."""

import re
import tomllib
from pathlib import Path

_TEXT = (Path(__file__).parents[2] / "docs" / "sdk.md").read_text()
MODULES = dict(re.findall(r"^```python\n# (\S+)\n(.*?)^```", _TEXT, re.DOTALL | re.MULTILINE))
ENTRY_POINTS = tomllib.loads(re.search(r"```toml\n(.*?)```", _TEXT, re.DOTALL)[1])["project"]["entry-points"]
