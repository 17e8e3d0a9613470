"""The mutations of a law: each one's share, where it acts, and the pattern that it writes there.

They are small general steps, and the shares were chosen on the development half of the law suites.
"""

from skevo.symbolic.mutation.patterns import Recipes, Site

_WAVE = "sin(add(mul(frequency, {}), phase))"
_BUMP = "square(add({}, centre))"
# These are common shapes of one argument.
_SHAPES = (
    (0.7, "f({})"),
    (0.5, "f(mul(unit, {}))"),
    (0.5, "add(f({}), one)"),
    (0.7, "add(exp(mul(unit, {})), one)"),
    (0.3, "exp(mul(unit, {}))"),
    (0.3, "add({}, offset)"),
    (0.2, "div(one, add({}, offset))"),
    (0.2, "pow({}, power)"),
    (0.2, "add(pow({}, power), offset)"),
    (0.2, "exp(mul(unit, pow({}, power)))"),
    (0.2, "add(cos(mul(unit, {})), one)"),
    (0.2, "sin(mul(half, {}))"),
)
_OWN = (
    (1, "own(mul(unit, x))"),
    (1.5, "own(mul(unit, add(x, centre)))"),
    (0.5, "own(add(x, centre))"),
    (0.5, "own(op(x, x))"),
    (0.5, "own(mul(unit, part))"),
    (0.5, "add(own(mul(unit, add(x, centre))), one)"),
    (1, "own_op(x, x)"),
    (0.5, "own_op(x, level)"),
    (0.5, "own_op(x, mul(any, x))"),
    (0.5, "own_op(part, level)"),
)
LAW_RECIPES: Recipes = (
    (8, Site.GUIDED, "one"),
    (4, Site.GUIDED, "part"),
    (2, Site.GUIDED, "by(x, x)"),
    (2, Site.GUIDED, "f(x)"),
    (1, Site.GUIDED, "f(op(x, x))"),
    (1, Site.GUIDED, "f(part)"),
    (1, Site.GUIDED, "cos(x)"),
    (1, Site.GUIDED, "cos(sub(x, x))"),
    (1, Site.GUIDED, "square(sub(x, x))"),
    (1, Site.GUIDED, "add(x, mul(one, x))"),
    (1, Site.NEW_TERM, "one"),
    (2, Site.NEW_TERM, "op(x, x)"),
    (2, Site.NEW_TERM, "f(x)"),
    (1, Site.NEW_TERM, "f(op(x, x))"),
    (1, Site.NEW_TERM, "add(x, one)"),
    (1, Site.NEW_TERM, "add(x, offset)"),
    (1, Site.NEW_TERM, "add(by(x, x), one)"),
    (1, Site.NEW_TERM, "add(square(by(x, x)), one)"),
    (1, Site.NEW_TERM, "add(f(x), one)"),
    (1, Site.NEW_TERM, "add(by(x, x), mul(one, by(x, x)))"),
    (1, Site.NEW_TERM, "add(square(x), mul(one, square(x)))"),
    (1, Site.NEW_TERM, "add(f(by(x, x)), one)"),
    (1, Site.NEW_TERM, "op(part, x)"),
    (1, Site.NEW_TERM, "op(part, part)"),
    (1, Site.NEW_TERM, "part"),
    (1, Site.NEW_TERM, "f(part)"),
    (1, Site.NEW_TERM, "f(mul(unit, part))"),
    (1, Site.NEW_TERM, "add(exp(mul(unit, part)), one)"),
    (1, Site.NEW_TERM, "add(f(part), one)"),
    (1, Site.NEW_TERM, "exp(mul(unit, x))"),
    (0.5, Site.NEW_TERM, "exp(mul(unit, by(x, x)))"),
    (0.5, Site.NEW_TERM, "add(pow(x, power), offset)"),
    (0.5, Site.NEW_TERM, "pow(x, power)"),
    (0.5, Site.NEW_TERM, "div(one, add(part, offset))"),
    (0.7, Site.NEW_TERM, f"exp(mul(unit, {_BUMP.format('x')}))"),
    (0.5, Site.NEW_TERM, f"add({_BUMP.format('x')}, offset)"),
    (0.3, Site.NEW_TERM, f"div(one, add({_BUMP.format('x')}, offset))"),
    (0.5, Site.NEW_TERM, _WAVE.format("x")),
    (0.3, Site.NEW_TERM, _WAVE.format("by(x, x)")),
    (0.3, Site.NEW_TERM, _WAVE.format("part")),
    *(
        (share, site, shape.format(part))
        for share, shape in _SHAPES
        for site, part in ((Site.WHOLE, "core"), (Site.TERM, "inner"))
    ),
    (1, Site.GUIDED, "core"),
    (1, Site.GUIDED, "f(core)"),
    (1, Site.GUIDED, "by(part, f(x))"),
    (1, Site.GUIDED, "by(part, part)"),
    (1, Site.GUIDED, "mul(part, sqrt(by(x, x)))"),
    (0.5, Site.GUIDED, "div(one, add(x, mul(one, half)))"),
    (2, Site.TERM, "one"),
    (2, Site.TERM, "by(old, x)"),
    (1, Site.TERM, "mul(old, exp(mul(unit, x)))"),
    (5, Site.PART, "by(old, x)"),
    (1, Site.PART, "by(old, f(x))"),
    (1, Site.PART, "by(old, op(x, x))"),
    (1, Site.PART, "by(old, part)"),
    (1, Site.PART, "op(x, old)"),
    (1, Site.PART, "op(old, x)"),
    (2, Site.PART, "add(old, one)"),
    (2, Site.PART, "add(old, offset)"),
    (0.5, Site.PART, "add(old, centre)"),
    (1, Site.PART, "add(old, mul(one, square(x)))"),
    (1, Site.PART, "add(old, mul(one, op(part, x)))"),
    (1, Site.PART, "mul(old, any)"),
    (2, Site.PART, "f(old)"),
    (1, Site.PART, "f(mul(unit, old))"),
    (1.5, Site.PART, "exp(mul(unit, old))"),
    (2, Site.PART, "square(old)"),
    (1, Site.PART, "pow(old, power)"),
    (1, Site.PART, "div(one, old)"),
    (6, Site.PART, "inner"),
    (1, Site.PART, "x"),
    (1, Site.PART, "part"),
    (1, Site.PART, "one"),
    (2, Site.INPUT, "x"),
    (1, Site.INPUT, "sub(old, x)"),
    (1, Site.CONSTANT, "near"),
    (1, Site.CONSTANT, "one"),
    (0.5, Site.ARGUMENT, "mul(old, slope)"),
    (0.5, Site.ARGUMENT, "mul(half, old)"),
    (1, Site.FUNCTION, "f(old)"),
    # A user who adds a function expects it in the law, so it has recipes of its own.
    *((share, site, piece) for share, piece in _OWN for site in (Site.NEW_TERM, Site.WHOLE)),
    *((share / 2, Site.TERM, f"mul(old, {piece})") for share, piece in _OWN),
    (2, Site.PART, "own(old)"),
    (2, Site.FUNCTION, "own(old)"),
    (2, Site.PART, "own_op(old, x)"),
    (1, Site.PART, "own_op(old, any)"),
)
# A dimensionless group is a whole argument by itself, as no column with a unit can be.
GROUP_RECIPES: Recipes = (
    *LAW_RECIPES,
    *(
        (share, site, shape.format("x"))
        for share, shape in (*_SHAPES, (1, "add(square({}), one)"), (0.5, "add({}, one)"))
        for site in (Site.NEW_TERM, Site.WHOLE)
    ),
)
