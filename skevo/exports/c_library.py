"""The helpers that exported C may need. A file gets only those that it uses."""

import re
from collections.abc import Sequence

# Each stands after those that it uses. The first five are NumPy's, which pass a NaN on.
_HELPERS = {
    "maximum": "static double maximum(double a, double b) { return a < b || isnan(b) ? b : a; }\n",
    "minimum": "static double minimum(double a, double b) { return a > b || isnan(b) ? b : a; }\n",
    "sign": "static double sign(double a) { return a > 0 ? 1 : a < 0 ? -1 : a; }\n",
    "equal": "static int equal(double a, double b) { return a == b; }\n",
    "where": "static double where(int test, double a, double b) { return test ? a : b; }\n",
    "fill_gap": "static double fill_gap(double a, double fill) { return isnan(a) ? fill : a; }\n",
    "stair": """\
struct pair { double key, value; };

/* Find the last of n sorted pairs whose key is not above the given one, or else the first. */
static const struct pair *stair(double key, const struct pair *pairs, size_t n)
{
    for (; n > 1; n -= n / 2)
        if (pairs[n / 2].key <= key) pairs += n / 2;
    return pairs;
}
""",
    "look_up": """\
static double look_up(double key, const struct pair *pairs, size_t n)
{
    const struct pair *found = stair(key, pairs, n);
    return found->key == key ? found->value : 0;
}
""",
    "compare": r"""enum match { AS_IS, TRIMMED, FOLDED };

/* Do as strcmp, where NULL is empty. A cell may be trimmed, and also put in lower case. */
static int compare(const char *cell, enum match match, const char *text)
{
    const char *spaces = " \t\n\v\f\r", *no_break = "\302\240";
    size_t n = cell ? strlen(cell) : 0;
    while (match != AS_IS && n) {
        if (strchr(spaces, cell[0])) cell++, n--;
        else if (strchr(spaces, cell[n - 1])) n--;
        else if (n > 1 && !memcmp(cell, no_break, 2)) cell += 2, n -= 2;
        else if (n > 1 && !memcmp(cell + n - 2, no_break, 2)) n -= 2;
        else break;
    }
    for (; n; n--, cell++, text++) {
        int code = (unsigned char)*cell;
        if (match == FOLDED && code >= 'A' && code <= 'Z') code += 'a' - 'A';
        if (code != (unsigned char)*text) return code - (unsigned char)*text;
    }
    return -(unsigned char)*text;
}
""",
    "look_up_text": """\
struct category { const char *text; double value; };

static double look_up_text(const char *cell, enum match match, const struct category *all, size_t n)
{
    for (; n > 1; n -= n / 2)
        if (compare(cell, match, all[n / 2].text) >= 0) all += n / 2;
    return compare(cell, match, all->text) ? 0 : all->value;
}
""",
    "propagate": """\
struct link { long source; double weight; };
struct node { double (*activation)(double); long n_links; double bias; };

/* Compute v[first] to v[last] as nodes, each of which takes its turn at the links. */
static void propagate(
    double *v, long first, long last, const struct node *node, const struct link *link)
{
    for (; first <= last; first++, node++) {
        const struct link *end = link + node->n_links;
        double sum = 0;
        for (; link < end; link++) sum += link->weight * v[link->source];
        v[first] = node->activation(sum + node->bias);
    }
}
""",
    "first_greatest": """\
static int first_greatest(const double *y, int n)
{
    int best = 0;
    for (int i = 1; i < n; i++)
        if (y[i] > y[best]) best = i;
    return best;
}
""",
    "log_chances": """\
/* Each of the n - 1 log-odds is that of class order[i], given that it is none of those before. */
static void log_chances(const double *log_odds, const int *order, int n, double *y)
{
    double left = 0;
    for (int i = 0; i < n - 1; i++) {
        const double shared = log1p(exp(-fabs(log_odds[i])));
        y[order[i]] = left - fmax(-log_odds[i], 0) - shared;
        left -= fmax(log_odds[i], 0) + shared;
    }
    y[order[n - 1]] = left;
}
""",
}


def helpers_called_by(code: str) -> list[str]:
    called, helpers = _calls(code), []
    for name, helper in reversed(_HELPERS.items()):
        if name in called:
            helpers.append(helper)
            called |= _calls(helper)
    return helpers[::-1]


def c_array(kind: str, name: str, rows: Sequence[str]) -> str:
    return f"static const {kind} {name}[] = {{\n    " + ",\n    ".join(rows) + "\n};\n"


def _calls(code: str) -> set[str]:
    return set(re.findall(r'"[^"]*"|\b[a-z_]+(?=\()', code))
