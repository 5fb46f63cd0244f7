#!/usr/bin/env python3
"""Prints the threat model's table of the Rust code that runs in an enclave."""

import json
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# As images/tools/build-node.sh builds it.
TREE = (
    "tree --locked -p pingpong-node --no-default-features --features gramine"
    " -e normal,no-proc-macro --target x86_64-unknown-linux-gnu --prefix none"
)
METADATA = "metadata --locked --format-version 1 --filter-platform x86_64-unknown-linux-gnu"
TESTS = re.compile(r"^#\[cfg\(test\)\]\nmod \w+ \{$.*?^\}$", re.MULTILINE | re.DOTALL)
COMMENTS = re.compile(r"^\s*/\*.*?\*/", re.MULTILINE | re.DOTALL)


def cargo(arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments.split()], cwd=ROOT, text=True)


def count_lines(folder: Path) -> int:
    count = 0
    for path in folder.rglob("*.rs"):
        if {"test", "tests"} & set(path.relative_to(folder).with_suffix("").parts):
            continue
        code = COMMENTS.sub("", TESTS.sub("", path.read_text(errors="replace")))
        lines = map(str.strip, code.splitlines())
        count += sum(1 for line in lines if line and not line.startswith("//"))
    return count


def main() -> None:
    linked = {tuple(line.split()[:2]) for line in cargo(TREE).splitlines()}
    parts: dict[str, list[tuple[int, str]]] = {"enclave-core": [], "services": [], "": []}
    for package in json.loads(cargo(METADATA))["packages"]:
        if (package["name"], "v" + package["version"]) in linked:
            folder = Path(package["manifest_path"]).parent
            part = "" if package["source"] else folder.relative_to(ROOT).parts[0]
            parts[part].append((count_lines(folder / "src"), package["name"].removeprefix("pingpong-")))

    print("| Code | Crates | Lines | The largest |\n|---|---:|---:|---|")
    for part, crates in parts.items():
        title = f"Ours, in `{part}/`" if part else "Other people's"
        total = round(sum(lines for lines, _ in crates), -2 if part else -3)
        largest = ", ".join(f"`{name}`" for _, name in sorted(crates, reverse=True)[:5])
        print(f"| {title} | {len(crates)} | {total:,} | {largest} |")


if __name__ == "__main__":
    main()
