"""Running the Python blocks of a Markdown page. As a script, it runs the page that it is given."""

import dataclasses
import re
import sys
import types
import warnings
from collections.abc import Iterator
from pathlib import Path

import inscope

ROOT = Path(__file__).parents[2]
_HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]+)|^```(?P<tag>\w*)\n(?P<code>.*?)^```", re.M | re.S
)


@dataclasses.dataclass
class Block:
    heading: str
    line: int
    code: str

    def run(self, module: types.ModuleType) -> None:
        """Runs from a file, since inscope needs source. Its line numbers are the page's."""
        path = Path(f"{module.__name__}_{self.line}.py").resolve()
        source = "\n" * (self.line - 1) + self.code
        path.write_text(source, encoding="utf-8")
        with warnings.catch_warnings():
            warnings.simplefilter("error", inscope.FallbackWarning)
            warnings.simplefilter("error", inscope.RetraceWarning)
            exec(compile(source, str(path), "exec"), vars(module))


def blocks_of(page: Path) -> Iterator[Block]:
    text, heading = page.read_text(encoding="utf-8"), ""
    for match in _HEADING_OR_BLOCK.finditer(text):
        heading = match["heading"] or heading
        if match["tag"] == "python":
            yield Block(heading, text.count("\n", 0, match.start("code")) + 1, match["code"])


def module_for(page: Path) -> types.ModuleType:
    name = f"page_{page.stem.lower()}"
    sys.modules[name] = types.ModuleType(name)
    return sys.modules[name]


def run(page: Path) -> None:
    module = module_for(page)
    for block in blocks_of(page):
        block.run(module)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
