from jinja2 import DictLoader, StrictUndefined, UndefinedError
from jinja2.sandbox import SandboxedEnvironment

TEMPLATES = {
    "base.html": "<title>{% block title %}Report{% endblock %}</title>{% block body %}{% endblock %}",
    "sales.html": """{% extends "base.html" %}
{% macro money(n) %}{{ "%.2f"|format(n) }} €{% endmacro %}
{% block title %}{{ super() }}: {{ name|title }}{% endblock %}
{% block body %}{% for town, rows in sales|groupby("town") %}
<p>{{ loop.index }}. {{ town }}: {{ money(rows|sum(attribute="amount")) }} {{ rows|tojson }}</p>
{% endfor %}{% endblock %}""",
}
environment = SandboxedEnvironment(loader=DictLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)


def run() -> dict:
    """Inheritance, macros, filters and escaping in a sandboxed environment."""
    sales = [{"town": town, "amount": n * 12.5} for n, town in enumerate(["Oslo", "<b>Zürich</b>", "Oslo"])]
    template = environment.get_template("sales.html")
    try:
        template.render(sales=sales)
    except UndefinedError as error:
        failure = str(error)
    return {"page": template.render(name="q1 & q2", sales=sales), "failure": failure}
