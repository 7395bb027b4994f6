"""Fills in the forms of the grammar, to write the body of one function."""

from __future__ import annotations

import dataclasses
import re
import textwrap
from collections.abc import Callable

from generated import grammar

HOLE = re.compile(r"<([@=+]?)(\w+)>")
MOST_NESTING = 3
MOST_EXPRESSION_DEPTH = 2


@dataclasses.dataclass
class Plan:
    """What one program is about. Few kinds in few places make its statements interact."""

    below: Callable[[int], int]
    features: set[str]
    homes: dict[str, list[str]]
    """For each kind, the places that hold it: "local", "global", "cell", "attribute", "item"."""
    focus: str
    """The kind whose forms are picked most often."""
    budget: int = 0
    """How many more forms may be used. Those in a loop count double: it is traced again."""
    helpers: list[str] = dataclasses.field(default_factory=list)
    """The forms that call the helpers written so far."""

    def pick(self, options):
        return options[self.below(len(options))]

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def form(self, table) -> str:
        weighted = [entry if isinstance(entry, tuple) else (1, entry) for entry in table]
        return self.pick([f for weight, f in weighted for _ in range(weight * self._favour(f))])

    def _favour(self, form: str) -> int:
        needs = {name for _, name in HOLE.findall(form)} & {*grammar.INITIAL, *grammar.TOPICS}
        if not needs <= self.features or ("helper" in needs and not self.helpers):
            return 0
        return 5 if self.focus in needs else 1


class Writer:
    """Writes one function, and keeps track of the names that it must declare."""

    def __init__(self, plan: Plan, homes: set[str], returns: str = "real") -> None:
        self.plan, self.homes, self.returns = plan, homes, returns
        self.readable = [("real", "x"), ("index", "n")]
        self.owners = ["box", "other"]
        self.locals: dict[str, str] = {}
        self.declarations: set[str] = set()
        self._names = self._nesting = self._loops = self._depth = 0

    def preamble(self) -> list[str]:
        """The lines that must come before all that has been written."""
        starts = [f"{name} = {self.initial(kind)}" for name, kind in self.locals.items()]
        return [*sorted(self.declarations), *starts]

    def initial(self, kind: str) -> str:
        return self.fill(self.plan.pick(grammar.INITIAL[kind]))

    def statements(self, count: int) -> list[str]:
        """At least one, and `count` if the budget lasts."""
        return [self._statement() for i in range(count) if i == 0 or self.plan.budget > 0]

    def fill(self, form: str) -> str:
        holes: list[str] = []
        readable = list(self.readable)
        new: list[tuple[str, str]] = []

        def replace(match: re.Match[str]) -> str:
            mark, name = match.groups()
            if name.isdigit():
                return holes[int(name) - 1]
            if name in ("block", "body"):
                self.readable = readable + new
                new.clear()
            text = self._hole(mark, name)
            self.readable = readable
            if mark == "+":
                new.append((name, text))
            if text:
                holes.append(text)
            line = form[: match.start()].rpartition("\n")[2]
            return text.replace("\n", "\n" + line) if line.isspace() else text

        return HOLE.sub(replace, form)

    def _hole(self, mark: str, name: str) -> str:
        if mark == "+":
            self._names += 1
            return f"{name[0]}{self._names}"
        if mark:
            return self._place(name, is_assigned=mark == "=")
        if name in grammar.LITERALS:
            return self.plan.pick(grammar.LITERALS[name])
        if name in grammar.EXPRESSIONS:
            return self._expression(name)
        if name in ("block", "body"):
            return self._block(is_loop=name == "body")
        if name == "owner":
            return self._owner()
        if name == "update":
            return self.fill(self.plan.form(grammar.UPDATES))
        if name == "helper":
            self._spend(3)
            return self.fill(self.plan.form(self.plan.helpers))
        return "weight" if name == "variable" else ""

    def _expression(self, kind: str) -> str:
        is_leaf = self._depth >= MOST_EXPRESSION_DEPTH or self.plan.chance(25 + 35 * self._depth)
        if (is_leaf or self.plan.budget <= 0) and kind in grammar.INITIAL:
            return self._place(kind, is_assigned=False)
        forms = grammar.EXPRESSIONS[kind]
        self._spend(1)
        # A test or a result is only a frame for the values in it.
        step = kind in grammar.INITIAL
        self._depth += step
        text = self.fill(self.plan.form(forms))
        self._depth -= step
        return text

    def _place(self, kind: str, is_assigned: bool) -> str:
        names = [name for its_kind, name in self.readable if its_kind == kind]
        if names and not is_assigned and self.plan.chance(50):
            return self.plan.pick(names)
        home = self.plan.pick([h for h in self.plan.homes[kind] if h in self.homes] or ["global"])
        if home == "attribute":
            return f"{self._owner()}.{kind}"
        if home == "item":
            return f'store["{kind}"]'
        name = f"{home}_{kind}"
        if home == "local":
            self.locals[name] = kind
        elif is_assigned:
            self.declarations.add(f"{'global' if home == 'global' else 'nonlocal'} {name}")
        return name

    def _owner(self) -> str:
        if "object" in self.plan.features and self.plan.chance(50):
            return self._place("object", is_assigned=False)
        return self.plan.pick(self.owners)

    def _spend(self, amount: int) -> None:
        self.plan.budget -= amount * 2**self._loops

    def _block(self, is_loop: bool) -> str:
        self._loops += is_loop
        self._spend(1)
        self._nesting += 1
        lines = self.statements(1 + self.plan.below(2))
        if self.plan.chance(25):
            lines.insert(self.plan.below(len(lines) + 1), self._conditional_exit())
        elif self.plan.chance(6):
            lines.append(self._exit())
        self._nesting -= 1
        self._loops -= is_loop
        return "\n".join(lines)

    def _statement(self) -> str:
        self._spend(1)
        has_room = self._nesting < MOST_NESTING and self.plan.budget > 0
        if has_room and self.plan.chance(70 - 20 * self._nesting):
            return self._loop() if self.plan.chance(50) else self._branch()
        return self.fill(self.plan.form(grammar.UPDATES + grammar.RISKS))

    def _branch(self) -> str:
        return self.fill(self.plan.form(grammar.BRANCHES))

    def _loop(self) -> str:
        ending = "\nelse:\n    <update>" if self.plan.chance(12) else ""
        return self.fill(self.plan.form(grammar.LOOPS) + ending)

    def _conditional_exit(self) -> str:
        return f"if {self.fill('<test>')}:\n{textwrap.indent(self._exit(), '    ')}"

    def _exit(self) -> str:
        exits = [f"return <{self.returns}>", (2, "<raise>raise ValueError(<key>)")]
        if self._loops:
            exits += [(2, "break"), (2, "continue")]
        return self.fill(self.plan.form(exits))
