import sympy


def run() -> dict:
    """Parses, solves, integrates and factors expressions."""
    x = sympy.Symbol("x")
    integral = sympy.integrate(sympy.sympify("x**2 * exp(-x) * sin(x)"), x)
    return {
        "roots": str(sympy.solve(x**3 - 2 * x**2 - 5 * x + 6, x)),
        "integral": sympy.latex(integral),
        "series": str(sympy.series(sympy.tan(x), x, 0, 8)),
        "eigenvalues": sorted(map(str, sympy.Matrix([[2, 1], [1, 3]]).eigenvals())),
        "factors": str(sorted(sympy.factorint(2**64 + 1))),
        "pi": str(sympy.pi.evalf(60)),
    }
