"""Generated expressions, and what Python makes of them."""

import ast
import math
import warnings

VARIABLES = {"a": 7, "b": -3, "zero": 0, "half": 0.5, "word": "row", "big": 2**62 + 1}
INTEGERS = "0 1 2 3 5 8 -1 -7 63 64 0x1F 1_000 True False a b zero big 9007199254740993 9223372036854775807".split()
REALS = "0.0 1.0 2.5 .1 -3.75 1e3 1e-3 9007199254740992.0 half".split()
TEXTS = ["word", "''", "'row'", '"o"', "'é'", "'12'", r"'it\'s'"]
ARITHMETIC = "+ - * / // % + - * / // % ** << >> & | ^".split()
COMPARISONS = "< <= > >= == !=".split()
# N stands for a number, S for a sequence, T for a text, and O and C for an operator and a comparison.
NUMBERS = ["N O N"] * 14 + [
    *("N C N", "N C N C N", "S C S", "T C T", "N in S", "N not in S", "T in T", "N and N", "N or N", "not N", "not S"),
    *("- N", "+ N", "~ N", "N if N else N", "abs( N )", "int( N )", "float( N )", "ceil( N )", "math.floor( N )"),
    *("min( N , N )", "max( N , N , N )", "min( S )", "max( S )", "sum( S )", "sum( S , N )", "len( S )", "len( T )"),
    *("S [ 0 ]", "S [ -1 ]", "S [ N ]", "sum([ a O N for a in S ])"),
]
SEQUENCES = [
    *("[ N ]", "[ N , N , ]", "( N ,)", "( N , N , N )", "[]", "S + S", "S * 2", "b * S", "list( S )", "S or S"),
    *("range( a )", "range( b , 9 , 2 )", "range( a , b , -3 )", "range( N % 9 , N % 20 )", "[ T , T + T , T * 2 ]"),
    *(
        "[ i O N for i in S ]",
        "[ a for a in S if a C N ]",
        "[ i O j for i in S for j in range( 3 ) if j ]",
        "list( T )",
    ),
]


def generate(random, kind="N", depth=4):
    """Brackets are often left out, which tests precedence, and a part is sometimes of the wrong kind."""
    if random.random() < 0.01:
        kind = random.choice("NST")
    if kind == "T":
        return random.choice(TEXTS)
    if kind == "N" and (depth <= 0 or random.random() < 0.2):
        return random.choice(REALS if random.random() < 0.2 else INTEGERS)
    if depth < 0:
        return "[2, 0, a]"

    def fill(word):
        if word in ("O", "C"):
            return random.choice(ARITHMETIC if word == "O" else COMPARISONS)
        return generate(random, word, depth - 1) if word in ("N", "S", "T") else word

    text = " ".join(map(fill, random.choice(NUMBERS if kind == "N" else SEQUENCES).split()))
    return f"({text})" if random.random() < 0.6 else text


class Unsuitable(Exception):
    """Python would take long, or uses a feature that is documented as absent."""


def checked(value):
    if isinstance(value, complex) or (isinstance(value, int) and not -(2**63) <= value < 2**63):
        raise OverflowError
    if isinstance(value, float) and not math.isfinite(value):
        raise Unsuitable
    return value


def operate(name, left, right, apply):
    whole = isinstance(left, int) and isinstance(right, int)
    if whole and right > 64 and ((name == "Pow" and abs(left) > 1) or (name == "LShift" and left)):
        raise OverflowError
    for sequence, times in ((left, right), (right, left)):
        if name == "Mult" and isinstance(sequence, str | list | tuple) and isinstance(times, int) and times > 100:
            raise Unsuitable
    if name == "Mod" and isinstance(left, str):
        raise Unsuitable
    return checked(apply(left, right))


class Within64Bits(ast.NodeTransformer):
    def visit_BinOp(self, node):
        self.generic_visit(node)
        call = ast.parse(f"operate('{type(node.op).__name__}', 0, 0, lambda x, y: x + y)", mode="eval").body
        call.args[1:3] = node.left, node.right
        call.args[3].body.op = node.op
        return call

    def visit_Call(self, node):
        return ast.Call(ast.Name("checked", ast.Load()), [self.generic_visit(node)], [])

    visit_UnaryOp = visit_Call


def checked_sum(items, total=0):
    sum([], total)
    for item in items:
        total = checked(total + item)
    return total


def short_range(*bounds):
    numbers = range(*bounds)
    if numbers[1000:]:
        raise Unsuitable
    return numbers


def outcome(text, make_range=short_range):
    """The value, or the exception."""
    names = VARIABLES | {"math": math, "ceil": math.ceil, "sum": checked_sum, "checked": checked, "operate": operate}
    names["range"] = make_range
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tree = ast.fix_missing_locations(Within64Bits().visit(ast.parse(text, mode="eval")))
            return eval(compile(tree, "generated", "eval"), names)
        except (ArithmeticError, TypeError, ValueError, IndexError, SyntaxError, NameError, Unsuitable) as error:
            return error
