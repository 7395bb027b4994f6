"""Generates random programs that always end, and log their effects."""

VARIABLES = "abcd"


class ProgramWriter:
    def __init__(self, random, *, generator):
        self.random = random
        self.generator = generator

    def program(self):
        bound = self.random.choice(["c = d = 1", "c = d = 1", "c = d = 2", "c = 0"])
        ending = f"return {self.variable()}, g"
        body = ["global g", bound, *self.block(3, in_loop=False), *self.block(2, False), ending]
        # A variable that is never bound would be a global.
        lines = ["g = 0", "fuel = iter(range(12))", "def main(a, b):", *indent([*body, "d = 0"])]
        return "\n".join(lines) + "\n"

    def pick(self, *options):
        return self.random.choice(options)

    def variable(self):
        return self.pick(*VARIABLES)

    def target(self):
        return self.pick(*VARIABLES, *VARIABLES, "g")

    def expression(self, depth=2, *, plain=False):
        """A `plain` one neither binds nor yields, so it may go anywhere."""
        if depth == 0 or self.random.random() < 0.25:
            return self.pick(self.variable(), self.variable(), "g", "0", "1", "2")
        forms = [
            "note({0})",
            "({0} + {1})",
            "({0} - {1})",
            "(6 // {0})",
            "({0} < {1})",
            "({0} <= {1} < {2})",
            "({0} and {1})",
            "({0} or {1} or {2})",
            "(not {0})",
            "({0} if {1} else {2})",
            "[{0}, {1}][{2} % 2]",
            "len({{{0}: {1}, {2}: 0}})",
            "sum([{p} + i for i in range(2) if {q}])",
            "sum({p} for i in range({q} % 3))",
            "(lambda k={0}: k + {p})()",
        ]
        if not plain:
            forms += ["({t} := {0})"] * 4 + ["len([({t} := {p}) for i in range({q} % 2)])"]
            forms += ["(yield {0})"] * 2 * self.generator
        parts = [self.expression(depth - 1, plain=plain) for _ in range(3)]
        p, q = (self.expression(depth - 1, plain=True) for _ in range(2))
        return self.pick(*forms).format(*parts, p=p, q=q, t=self.target())

    def block(self, depth, in_loop):
        count = self.random.randint(1, 3)
        return [line for _ in range(count) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        if depth == 0 or self.random.random() < 0.45:
            return [self.simple(in_loop, may_jump=depth < 2)]
        kinds = self.branch, self.branch, self.loop, self.loop, self.attempt, self.managed
        return self.pick(*kinds, self.match)(depth - 1, in_loop)

    def simple(self, in_loop, may_jump):
        forms = ["{t} = {0}"] * 8 + ["note({0})"] * 4
        forms += ["{t} += {0}", "{t}, {u} = {0}, {1}", "{t} = {u} = {0}", "{t}, *_ = {0}, {1}"]
        if may_jump:
            forms += ["return {0}", "raise KeyError({0})", "assert {0}, {1}", "del {v}"]
            forms += ["break", "continue"] * 3 * in_loop
        values = self.expression(), self.expression(1)
        return self.pick(*forms).format(
            *values, t=self.target(), u=self.target(), v=self.variable()
        )

    def clause(self, header, depth, in_loop, chance=1.0):
        if self.random.random() >= chance:
            return []
        return [header + ":", *indent(self.block(depth, in_loop))]

    def branch(self, depth, in_loop):
        return [
            *self.clause(f"if {self.expression()}", depth, in_loop),
            *self.clause(f"elif {self.expression()}", depth, in_loop, 0.2),
            *self.clause("else", depth, in_loop, 0.5),
        ]

    def loop(self, depth, in_loop):
        header = self.pick(
            f"for {self.target()} in range({self.expression(1)} % 4)",
            f"for {self.target()}, {self.target()} in [(0, 1), (2, 0)]",
            f"while next(fuel, -1) % 4 < 3 and {self.expression()}",
        )
        return self.clause(header, depth, True) + self.clause("else", depth, in_loop, 0.3)

    def attempt(self, depth, in_loop):
        lines = self.clause("try", depth, in_loop)
        if self.random.random() < 0.25:
            return lines + self.clause("finally", depth, in_loop)
        caught = self.pick("Exception", "KeyError as error", "(ZeroDivisionError, NameError)")
        return [
            *lines,
            *self.clause(f"except {caught}", depth, in_loop),
            *self.clause("else", depth, in_loop, 0.4),
            *self.clause("finally", depth, in_loop, 0.3),
        ]

    def managed(self, depth, in_loop):
        manager = f"Manager({self.expression(1)}, {self.pick(True, False)})"
        return self.clause(f"with {manager} as {self.target()}", depth, in_loop)

    def match(self, depth, in_loop):
        cases = []
        for _ in range(2):
            pattern = self.pick("[0, {}]", "[{}, 1 | 2]", "[int({}), *_]", "[1, {0}] | [{0}, 0]")
            guard = self.pick("", f" if {self.expression(1)}")
            cases += self.clause(f"case {pattern.format(self.target())}{guard}", depth, in_loop)
        cases += self.clause("case _", depth, in_loop, 0.4)
        return [f"match {self.expression(1)}, {self.expression(1)}:", *indent(cases)]


def indent(lines):
    return ["    " + line for line in lines]
