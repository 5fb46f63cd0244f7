"""Facts about this release, read from the Rust source so that they are written down once."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def _number(file, pattern):
    source = (ROOT / "enclave-core/attest/src" / file).read_text()
    return int(re.search(pattern, source, re.DOTALL)[1])


PRODUCT_ID = _number("lib.rs", r"const PRODUCT_ID: u16 = (\d+)")
SVN = _number("lib.rs", r"const SVN: u16 = (\d+)")
SVN_FLOOR = _number("floors.rs", r"const RELEASE: .*?svn: (\d+)")
EVALUATION_FLOOR = _number("floors.rs", r"const RELEASE: .*?evaluation_number: (\d+)")


def node_variables():
    """The environment variables that the node's options name."""
    sources = (ROOT / "services/node/src").rglob("*.rs")
    return {name for file in sources for name in re.findall(r'\benv\s*=\s*"(PINGPONG_\w+)"', file.read_text())}
